"""Working with text: decoding, masking, diffs and Markdown."""
