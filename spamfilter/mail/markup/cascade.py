"""Work out which declarations apply to each element, on each screen."""

from typing import TYPE_CHECKING

from selectolax.lexbor import LexborNode

from spamfilter.mail.markup import looks, screens
from spamfilter.mail.markup.attributes import Attributes
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.markup.declarations import NOTHING, Declarations, Match, overlay
from spamfilter.mail.markup.looks import Look
from spamfilter.mail.markup.parsing import Piece

if TYPE_CHECKING:
    from spamfilter.mail.markup.sheets import Sheets


class Cascade:
    """The styles of one piece of a document. Elements are known by lexbor's `mem_id`.

    If the budget runs out, no style is kept: one that was not read might have revealed text.
    """

    def __init__(self, piece: Piece, sheets: "Sheets | None", budget: Budget) -> None:
        self._piece, self._budget = piece, budget
        attributes = Attributes(piece.tree)
        self._matches: list[Match] = [
            *attributes.old_styles(budget),
            *(sheets.match(piece, attributes) if sheets else ()),
            *attributes.inline_styles(budget),
        ]
        """From the weakest to the strongest."""
        if not budget.spend(0):
            self._matches = []
        # A later piece may lie inside anything.
        self.outermost_look = looks.IN_DOUBT if piece.added_elements else looks.AT_FIRST
        self.on_laptop = self._declarations_on(screens.LAPTOP)
        self._others: list[tuple[dict[int, Declarations], dict[int, Look]]] | None = None
        """For each screen that differs from the laptop: its declarations, and the known looks."""

    def best_look(self, element: LexborNode, on_laptop: Look) -> Look:
        """Return an element's look on the screen that shows the most of it."""
        if self._others is None:
            conditions = {on_screens for on_screens, _, _ in self._matches}
            kinds = {tuple(c & s > 0 for c in conditions): s for s in reversed(screens.EACH)}
            others = [screen for screen in kinds.values() if screen != screens.LAPTOP]
            self._others = [(self._declarations_on(screen), {}) for screen in others]
        others_looks = [self._look(element, *other) for other in self._others]
        return min([on_laptop, *others_looks], key=looks.concealment)

    def _declarations_on(self, screen: screens.Screens) -> dict[int, Declarations]:
        found: dict[int, Declarations] = {}
        for on_screens, declared, ids in self._matches:
            if on_screens & screen:
                for key in ids:
                    found[key] = overlay(found[key], declared) if key in found else declared
        for element in self._piece.added_elements:
            found.pop(element.mem_id, None)
        return found

    def _look(
        self, element: LexborNode, declared: dict[int, Declarations], known: dict[int, Look]
    ) -> Look:
        """Climb to an ancestor whose look is known, and inherit downwards from there."""
        path = []
        node: LexborNode | None = element
        while node is not None and node.mem_id not in known:
            path.append(node)
            node = node.parent
        if not self._budget.spend(1 + len(path)):
            return looks.IN_DOUBT
        look = self.outermost_look if node is None else known[node.mem_id]
        for node in reversed(path):
            look = looks.inherit(look, node.tag, declared.get(node.mem_id, NOTHING))
            known[node.mem_id] = look
        return look
