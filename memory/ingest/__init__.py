"""What comes in: messages, raw cells, finished facts, compiling, and the gate before them."""
