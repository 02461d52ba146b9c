"""What a user sets: the study, params.yaml and overrides, and the files of a new workspace."""
