"""Every tuned constant of the model, with its unit and its reason.

Three scales recur. *Evidence* is a sum of log-likelihood ratios. A *score* is evidence scaled for
the message's length; training pushes taught mail to about -4 or +4. *Log-odds* are the calibrated
score that a verdict comes from. docs/model.md has the formulas and a glossary.

The values were chosen on all benchmark corpora at once. How much of a message is read belongs to
the tokenizer's version, and stands in `features/`. This module imports nothing.
"""

# From counts to a score

SMOOTHING_MESSAGES = 0.4
"""Added to each count. More would drown rare features, and less would trust one sighting."""
EVIDENCE_SCALE = 0.022
"""Score for each unit of evidence. It is small since words, pairs and letter groups overlap."""
USUAL_FEATURES = 1_000
"""The length, in features, at which that scale holds."""
LENGTH_POWER = 0.6
"""The scale falls with length to this power, or long messages would get all the extreme scores."""
EXTRA_FEATURES = 20
"""Added to the length, so that a very short message is not judged as firmly as a long one."""
RELATION_SCALE, RELATION_SMOOTHING_MESSAGES = 0.15, 0.3
"""The scale and the smoothing for relations, in a message of any length. At a scale of 0.25, a few
ham beside many reports lose twice the ham."""
RELATION_FULL_MESSAGES = 350
"""In a larger model that scale falls in proportion, as its words know more than the relations."""

# From a score to log-odds, and to a verdict

SLOPE = 2.9
"""Log-odds for each unit of score. Replays are well calibrated at this value."""
HALF_KNOWN_MESSAGES = 200
"""A class counts as half known with this many messages."""
SCARCITY_SCORE = 2.0
"""The score that an unknown class is given, since its new mail looks like the known class."""
MAX_SHIFT_TO_SPAM = 0.4
"""The most of that score that spam gets. Mail without evidence stays far from the spam cutoff."""
CAUTION = 0.6
"""The share of the slope that spam's side loses while ham is unknown. Less ham is lost early."""
ONE_CLASS_LOG_ODDS_RANGE = (-1.0, 2.9)
"""For a model of one class. It lies in the unsure band, so the class ratio gives no verdict."""
LOST_HAM_COST = 19.0
"""A lost legitimate mail is as bad as this many missed spam. It puts the spam cutoff at 0.95."""
HAM_CUTOFF = 0.2
"""The probability of spam below which mail is ham. Above it, a look is worth the user's time."""
RULED_LOG_ODDS = 100.0
"""For a listed sender and for GTUBE: about the points that SpamAssassin gives a listed sender."""
TRUSTED_MESSAGES = 20
"""With this many of each class, the user's own counts rank mail well enough to lead the starter."""

# The starter model

STARTER_SLOPE, STARTER_EXTRA_WORDS = 57.0, 300
"""Log-odds for each unit of the mean evidence of a message's words and pairs, to which this many
neutral ones are added. Neither a long newsletter nor a one-line note is then judged firmly."""
STARTER_RELATION_SLOPE, STARTER_MAX_RELATION_LOG_ODDS = 0.45, 3.6
"""Log-odds for each unit of the relations' evidence, and the limit of their sum, which is too
little for a spam verdict unless the words agree."""
STARTER_INTERCEPT = -1.2
"""Log-odds without evidence. No present-day ham is lost by a starter built without its source."""
ADVICE_SCALE = 0.35
"""The score that a unit of the starter's log-odds adds to the user's own. It nearly halves the spam
that a model of some hundred messages misses. More would lose ham."""
ADVICE_HALVING_MESSAGES = 1.0
"""A feature's advice is halved when the user's counts for it reach this, so that lessons win."""
ADVISED_MESSAGES = 500
"""Of each class. Advice falls to nothing here, as it then gains too little for its time."""

# Weighing a message

TOLERATED_ERROR = 0.02
"""A message whose probability is this near its label adds nothing, which keeps counts sparse."""
OWN_ERROR_SHARE = 0.7
"""The share of a header's or a content's weight that its own error sets, and not the whole
message's. Each part thus learns to decide alone, for when the other is new or forged."""
OWN_ERROR_STEEPNESS = 2
"""A part's score is multiplied by this before its error is taken, as it is half of a message."""
WEIGHT_LENGTH_POWER = 0.5
"""A weight falls with length to this power, so one lesson moves short and long mail alike."""
NEW_SLIP_SCORE, OLD_SLIP_SCORE = 2.5, 1.2
"""A label is half believed when the score is this far on the other side, since it may be a slip.
A new lesson gets more belief than one in a refit, as mail changes. With every label believed, 2% of
wrong ones cause ten times the errors."""
SLIP_STEEPNESS = 3
"""How fast belief falls around those scores, in log-odds for each unit of score."""
MESSAGES_BEFORE_SLIPS = 20
"""Of each class. A smaller model cannot tell a slip, and believes every label."""

# When all weights are chosen afresh. Shares of the model make refits rarer as they grow longer.

REFIT_PASSES = 2
"""Later passes weigh the hard messages again. With one pass, a tenth more spam is missed."""
MAX_WAITING_SHARE = 0.25
"""Of a class, less the pruned. More new messages are learned by a refit, and not one by one."""
MAX_SKEW_SHARE = 0.03
"""Of all weight, added to one class alone. At 0.1, reporting only spam loses four times the ham."""
SKEW_LEFT = 0.8
"""The share of that skew left after a lesson of the other class: mixed lessons even out."""
MAX_REMOVED_SHARE = 0.02
"""Of all weight. When more has been taken out, the remaining weights no longer fit together."""
SMALL_MODEL_MESSAGES = 1_000
"""Up to this size, forgetting any weight brings a refit: it is quick, and each message matters."""
FEW_MESSAGES = 10
"""A run of up to this many is a user's corrections, and more are bulk training."""

# The guard against unfamiliar mail

GUARD_CHECKS = ((2.0, 0.5, 0.7), (10.0, 1.2, 0.0))
"""For each check: how many messages the whole reference ham counts as, the factor on the header's
evidence, and the bar, as a score, of a model that has caught no spam yet. The first check protects
ham with an unfamiliar header, and the second ham with unfamiliar words."""
USUAL_HELD_SHARE, MAX_HELD_SHARE = 0.02, 0.7
"""The share of the spam caught by the counts that may fail a check: the price of the guard."""
SCARCE_HAM, EASY_SCORE = 100, 4.3
"""A model's youth, from 0 to 1, is half with this many ham if no taught spam reaches this score."""
MATURE_YOUTH, YOUTH_CAUTION = 0.27, 5.0
"""Above this youth, the held share grows at this rate, as far as spam outnumbers ham. Otherwise a
few ham beside many reports of missed spam would get bars that are too low."""
HELD_LOG_ODDS = 2.0
"""The least that a check lowers a message to: unsure, and still ranked above nearly all ham."""
CLEAR_MARGIN = 1.3
"""A score this far above a bar is plainly like the taught spam, and is not lowered at all."""
MAX_UNMEASURED_SHARE = 0.05
"""Of the messages. When more have come or gone, the bars are measured again."""
MEASURED_SPAM = 1_500
"""The bars are measured on this many taught spam, which leaves about 30 below them."""

# A pitch amid padding. Evidence here is that of the body's words and word pairs alone.

UNPADDED_LOG_ODDS = 6.0
"""A message that reaches these as a whole is not searched: it is spam already."""
OPENING_EVIDENCE, LATER_EVIDENCE = 6.0, 15.0
"""What a passage needs to be scored at all, at the start and later. About 1% of ham has that."""
PASSAGE_WORD_COST = 0.02
"""Taken off each word's evidence while a passage's ends are chosen, to leave neutral text out."""
MIN_PADDING_WORDS = 40
"""Fewer other words than this do little to a score, and may be a greeting or a signature."""
OPENING_TOLL, LATER_TOLL = 2.0, 5.0
"""Log-odds taken off a passage, as the worst part of any text scores higher than the whole."""
PADDING_GAIN = 4.0
"""A passage must have this many more log-odds than the whole message, or padding did little.
This spares newsletters that the guard holds just short of spam."""
SPAM_HEADER_SCORE, LONG_PADDING_WORDS = 1.0, 1_000
"""A later passage counts if the header alone has this score, or if so many words come before it."""

# Mail that quotes or forwards a spam

MIN_OWN_WORDS, MAX_OWN_SHARE = 3, 0.75
"""The sender's own note has more words than this, and at most this share of the text."""
INNOCENT_LOG_ODDS = 1.0
"""A note that scores lower, under the same header, keeps the whole message out of spam."""

# Scores that rest on one report

USUAL_SOURCE_SCORE = 1.25
"""Ordinary spam gets up to this score from features that only one taught spam had."""
SOURCE_REACH = 2.0
"""A factor on the excess, as that spam raised the features that it shares about as much again."""
SOURCES = 3
"""So many such spam are looked for in the header, and in the content, to outlast two reports."""
MAX_SOURCE_MESSAGES = 8
"""A greater count is taken to come from several spam."""
SOURCE_PROBES, SAMPLED_SPAM = 24, 200
"""So many of a source's features are looked up in so many taught spam, to bound the time."""
RECURRING_REPORTS = 4
"""With this many reports of one wording or one address, it is more than a passing imitation."""
REPORTED_SENDER_LOG_ODDS = 5.0
"""Added for an address that recurs in a user's own reports. It takes even odds past the cutoff."""

# Copies of taught messages. Similarities are Jaccard's, from 0 to 1.

RELATED_WORDING = 0.3
"""Messages of one campaign share at least this much."""
NEAR_WORDING, NEAR_LEAD = 0.6, 0.4
"""Of the body, and of the subject with the first words. About one word in seven may differ."""
COPY_SIMILARITY, STRANGERS_COPY_SIMILARITY = 0.8, 0.87
"""From the same address, and from another. Short notes under one long banner stay below these."""
MAX_COMPARED = 9
"""So many likely copies are read and compared in full. It is odd, so that they give a majority."""
SURE_HAM_LOG_ODDS, SURE_SPAM_LOG_ODDS = -3.0, 5.0
"""What a taught message and its copies get at least: well past the default cutoffs."""
ONE_REPORT_LOG_ODDS = 8.0
"""A copy of just one report gets no more, so that a slip does not make a server reject mail."""
WATCHED_WHILE_YOUNG, WATCHED = 10_000, 250
"""Messages of each class that all mail is compared with: at first all, later the greatest errors,
since the counts know the others."""
YOUNG_HAM = 50
"""With less ham, calibration can leave even a spam without error unsure, so all are watched."""
SEARCHED = 2_500
"""Messages of each class that a doubtful message is compared with, to bound the time."""

# Users' layers

LAYER_PASSES = 3
"""Over a user's messages. It ends sooner once none has an error; each slows a lesson."""
ANCHORS = 300
"""The site's messages of each class that a layer is fitted beside, half of them its hardest. They
keep common words from turning into spam for a user who reports only spam."""
MIN_PROMOTE_AFTER, MAX_PROMOTE_AFTER = 2, 1_000_000
"""Users who must agree on a lesson for the site to learn it. One alone never suffices."""
LAYER_BYTES = 3_000_000
"""The room for one user's messages, about 250 of them, so that 1,000 users fit in 3 GB."""

# Staying under the cap on a model's size

DEFAULT_MAX_MEGABYTES, MIN_MAX_MEGABYTES, MAX_MAX_MEGABYTES = 256, 25, 1_000_000
"""The default holds about 17,000 messages. The scoring table alone takes 17 MB."""
PRUNED_TO_SHARE, PRUNED_ENOUGH_SHARE = 0.8, 0.9
"""Of the room: what pruning aims at, so that it is rare, and up to where it gives up no weight."""
SPARED_SHARE = 0.25
"""Of a class's room, for a random sample. Without it, pruning can drop a whole kind of spam."""
MAX_IDENTITY_SHARE = 0.25
"""Of the room, for knowing pruned messages again. Past it, the oldest become unknown."""
RECHECKED_MESSAGES = 200
"""So many pruned messages of a run are learned anew if their verdict is wrong. A rerun of a whole
archive skips the rest, and so stays quick."""

# Choosing the questions of a review

REVIEW_POOL = 1_000
"""Messages that a question is chosen from. Scoring them again takes about a tenth of a second."""
REVIEW_SHORTLIST = 200
"""Only so many, the least sure, can be asked. The others just add to their worth."""
REVIEW_CHANCE_SIMILARITY = 0.05
"""The cosine similarity up to which two messages count as unrelated."""
