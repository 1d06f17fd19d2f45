"""Every decision about learning: what is taught, how much it weighs, and what is kept.

Theory of operation
-------------------

The model is naive Bayes. It keeps a ham count and a spam count for each feature, and a message's
evidence is the sum of the logarithms of their ratios. The counts are never the truth, though. The
truth is the *ledger*, which has a row for each taught message, with its label, its features and the
weights that it added. The counts are the sum of those rows, so any lesson can be taken back.

A lesson travels one way:

1. **Read** (`learning`). A message is known by its identity. `lessons.revise` settles which label
   stands, and a lesson that changes nothing stops here.
2. **Tokenize** (`learning`), in several processes.
3. **Decide** (`weighing`). The message weighs as much as the model is wrong about it, so easy mail
   adds nothing. A weight is right only beside the others. When many messages are new, or much
   weight has come from one class or been taken out, a *refit* chooses all weights afresh. A refit
   depends only on which messages have which label, so neither order nor mistakes outlive it.
4. **Write** (`site`), in one transaction. If the model has outgrown its cap, `pruning` first drops
   the features of the messages that matter least.

A user's lessons take the same way into a *layer* (`users`): counts that are added to the site's.

What several users agree on can reach the site's model (`promotion`).

A sender list or GTUBE gives a verdict at once (`rulings`). Any other is reached in this order, and
most mail needs only the first two steps:

1. **Score** the features by the counts, and calibrate the score to log-odds. While little has been
   taught, the shipped starter has a share, and later it advises (`bayes.classifier`).
2. **Guard** (`bayes.guard`). Counts know only the kinds of mail that they were taught. So a message
   is spam only if it still scores like the taught spam when legitimate mail in general has a say.
3. **Look past padding** (`padding`). A pitch that ordinary words were added to is scored alone.
   So is the sender's own note above a forwarded spam (`forwards`).
4. **Compare** with the taught messages themselves (`judge`). A score that rests on one report is
   lowered, and a copy of a taught message gets that message's label.
5. **Spare** mail from people whom the user wrote to (`correspondents`).

`bayes` does the arithmetic and `bayes.tuning` holds every constant. `store` keeps rows and files,
and decides nothing. docs/model.md has the formulas, a worked score and a glossary.
"""
