"""Opening a file's sound tracks. `earmark.audio` makes mono clips of them."""
