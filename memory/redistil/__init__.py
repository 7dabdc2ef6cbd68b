"""The Re-distil memories button: choosing cells, rewriting them in a job, and undoing it."""
