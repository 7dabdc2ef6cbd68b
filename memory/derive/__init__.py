"""What is written from other memories: the diary, long-term memory and the profile."""
