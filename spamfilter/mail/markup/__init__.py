"""Turn HTML into the text that it shows and the addresses that it points to. Nothing is fetched.

`page.render` is the way in. It takes the steps that a browser takes before it lays a page out:

1. `parsing` has lexbor build the tree.
2. `sheets` lists the style rules that set a property which can hide text (`declarations`), each
   with the sample `screens` on which its `conditions` hold, and its elements (`selectors`).
3. `cascade` adds the styles written on elements (`attributes`), and keeps the ones that win.
4. `page` walks the tree, and `looks` tells it whether an element's text can be read.

Text is hidden only if it is hidden on every screen. Where a value is not understood, or the
message's `budget` of work runs out, text counts as visible.
"""
