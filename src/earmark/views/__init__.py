"""The terminal output, the report and MLflow. All of it can be rebuilt from the results that the workspace keeps."""
