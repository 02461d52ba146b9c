"""Results as people see them. Everything here can be rebuilt from what the workspace keeps."""
