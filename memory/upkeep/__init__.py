"""What is built on the cells, and kept in order each night: diary, long-term memory, profile."""
