"""What an agent may do in its home folder from the chat page: evolution mode, files, the shell."""
