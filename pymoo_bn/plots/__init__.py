"""Pictures. Each function returns a matplotlib figure and never touches pyplot."""
