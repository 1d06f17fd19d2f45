"""The letters that take part in disguises, as ranges for a pattern's character class."""

LATIN = "a-zA-Z"
# The alphabets that have letters like Latin ones: Greek to Arabic, Georgian, Cherokee, Canadian
# syllabics, Coptic, Tifinagh and Lisu.
FOREIGN = (
    "\u0370-\u06ff\u10a0-\u10ff\u13a0-\u167f\u2c80-\u2cff\u2d30-\u2d7f\ua4d0-\ua4ff\uab70-\uabbf"
)
# Latin in other shapes: small capitals, a few phonetic letters, and letters on black ground.
RESHAPED = "ɑɡɢɩɪɴʀʏʙʜʟ\u1d00-\u1d2b\ua730\ua731\ua7af\U0001f150-\U0001f189"
