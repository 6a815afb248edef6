"""What a report holds: its posts, blocks, statements, quotations and versions."""
