"""Making references by asking a person only where engines disagree."""
