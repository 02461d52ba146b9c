"""What a workspace keeps: answers, rendered audio, checksums and results."""
