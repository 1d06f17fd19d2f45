"""`spamfilter evaluate`: its inputs, its private folder, and its output as text, JSON and HTML."""
