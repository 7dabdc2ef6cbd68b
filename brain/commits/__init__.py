"""The frontal lobe and the emotion, as a chain of commits in OpenAlice's format."""
