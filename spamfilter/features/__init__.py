"""Turn a message's bytes into its features: a sorted set of 32-bit hashes. All here is pure.

`evidence` and `header` choose the text that counts, `text` normalises it, and `tokenizer` has
`hashing` hash it in several families, such as words, word pairs and groups of four bytes.
`origins` goes the other way, from hashes to the words of a message, for explanations.
"""
