"""The five stages of a study, and the other commands that change a workspace."""
