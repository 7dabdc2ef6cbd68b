"""`soulsite connect`: puts a hook or a plugin into a client, and takes it out again."""
