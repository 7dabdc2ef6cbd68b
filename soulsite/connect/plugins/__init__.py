"""What runs inside other programs. It is copied there, and imports nothing of Soulsite."""
