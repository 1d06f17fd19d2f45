"""Turn HTML into the text that it shows and the addresses that it points to. Never fetches."""
