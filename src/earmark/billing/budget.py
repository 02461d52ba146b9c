"""Enforcing the cap on spending. One approval allows one run of one plan."""

import logging
from collections import defaultdict
from dataclasses import dataclass

from earmark import money
from earmark.billing.quote import Quote
from earmark.engines.base import Engine
from earmark.engines.service import price_of
from earmark.errors import EarmarkError
from earmark.store.ledger import Approval, Billing, Ledger, NewCall

log = logging.getLogger(__name__)

HOW = "See the plan with `earmark plan`, allow it with `earmark approve --max-cost AMOUNT`, and run again."


def check_cap(quote: Quote, cap: float, *, retry_failed: bool) -> None:
    if (estimate := quote.estimate(retry_failed=retry_failed)) > cap + money.TOLERANCE:
        raise EarmarkError(
            f"The estimate, {money.shown(estimate, quote.currency)}, is above the cap of {cap:g} {quote.currency}. "
            "No audio was sent. Make the study smaller, or approve a higher --max-cost."
        )


@dataclass
class _Account:
    """One engine's calls in this run, in the currency of the cap."""

    left: float = 0.0  # the estimate for the audio that has no reply yet
    expected: float = 0.0  # the estimates of the calls that have a reply
    excess: float = 0.0  # how much more the provider reported for them
    highest_excess: float = 0.0  # the largest excess of one call, as a share of its estimate


class Budget:
    """Tracks a run's spending. Use it under the workspace's lock and from one thread, so that it matches the ledger."""

    def __init__(self, ledger: Ledger, quote: Quote, *, retry_failed: bool, remedy: str = HOW) -> None:
        self._ledger, self._quote, self._remedy = ledger, quote, remedy
        self._approval = self._granted(retry_failed) if quote.gated(retry_failed=retry_failed) else None
        self._charged = ledger.charged(self._approval.approval)[0] if self._approval else 0.0
        self._open: dict[int, float] = {}
        self._accounts: defaultdict[int, _Account] = defaultdict(_Account)  # by the engine's id()
        for part in quote.engines:
            self._accounts[id(part.engine)].left = float(part.wanted(retry_failed=retry_failed)["cost"].sum())
        if self._charged:
            log.info("Resuming. %s", self.account())

    def open_call(self, engine: Engine, key: str, piece: str, duration_s: float) -> int:
        """Record a call before it is made, and return its number. Raise if it could exceed the cap."""
        price = price_of(engine)
        amount, currency = (price.of(duration_s), price.currency) if price else (0.0, self._quote.currency)
        charge = amount * money.exchange(currency, self._quote.currency, self._quote.rates)
        approval, cap = (self._approval.approval, self._approval.cap) if self._approval else (None, 0)
        # Once a provider has billed more than expected, leave room for it to do so with every call in flight.
        margin = self._accounts[id(engine)].highest_excess * (sum(self._open.values()) + charge)
        if self._charged + charge + margin > cap + money.TOLERANCE:
            if margin:  # end the approval, since a resumed run would not know the margin
                self._ledger.use_up(self._quote.plan)
            raise EarmarkError(f"The next call could pass the cap, so the run stops. {self._remedy}")
        call = self._ledger.open_call(NewCall(approval, key, piece, amount, currency, charge))
        self._charged, self._open[call] = self._charged + charge, charge
        return call

    def reprice(self, call: int, engine: Engine, duration_s: float, reported: float) -> None:
        """Count an open call at its real length, or at the amount that its reply reports if that is higher."""
        if call not in self._open or not (price := price_of(engine)):
            return
        amount, expected = max(price.of(duration_s), reported), self._open[call]
        charge = amount * money.exchange(price.currency, self._quote.currency, self._quote.rates)
        self._ledger.reprice(call, amount, charge)
        self._charged, self._open[call] = self._charged + charge - expected, charge
        account = self._accounts[id(engine)]
        account.left, account.expected = max(0.0, account.left - expected), account.expected + expected
        if expected and charge > expected + money.TOLERANCE:
            account.excess += charge - expected
            account.highest_excess = max(account.highest_excess, charge / expected - 1)

    def check_price(self, engine: Engine) -> None:
        """Raise, and end the approval, if the provider's reported costs show that the rest would exceed the cap."""
        account = self._accounts[id(engine)]
        if not (self._approval and account.excess):
            return
        factor, currency = 1 + account.excess / account.expected, self._quote.currency
        # Subtract the calls in flight, which are in both the running total and the rest.
        spent, rest = self._charged - sum(self._open.values()), factor * account.left
        if rest > money.TOLERANCE and spent + rest > self._approval.cap + money.TOLERANCE:
            self._ledger.use_up(self._quote.plan)
            raise EarmarkError(
                f"Its replies report {factor:.3g} times the cost that its price gave. At that rate the rest would cost "
                f"{money.shown(rest, currency)} and pass the cap, so the run stops and its approval is used. "
                "Correct the price, or approve a higher --max-cost."
            )

    def settle(self, call: int, billing: Billing, job: str | None = None, error: str | None = None) -> None:
        self._ledger.settle(call, billing, job, error)
        charge = self._open.pop(call, 0.0)
        if billing == "no":
            self._charged -= charge

    def finish(self) -> None:
        """Mark the approval as used. If this run needed none, do so only if a killed run has spent from it."""
        latest = self._ledger.approval()
        if self._approval or (latest and self._ledger.charged(latest.approval)[0]):
            self._ledger.use_up(self._quote.plan)

    def account(self) -> str | None:
        if not self._approval:
            return None
        currency = self._quote.currency
        total, possibly = self._ledger.charged(self._approval.approval)
        spent = f"Spent {money.shown(total, currency)} of the cap of {self._approval.cap:g} {currency}"
        doubt = f"; {money.shown(possibly, currency)} of it on calls that failed or were cut off, and may not be billed"
        return f"{spent}{doubt if possibly else ''}."

    def _granted(self, retry_failed: bool) -> Approval:
        approval, quote = self._ledger.approval(), self._quote
        if approval and approval.allows(quote.plan):
            check_cap(quote, approval.cap, retry_failed=retry_failed)
            return approval
        names = ", ".join(part.name for part in quote.gated(retry_failed=retry_failed))
        cost = money.shown(quote.estimate(retry_failed=retry_failed), quote.currency)
        if not approval:
            reason = "Nobody has approved that."
        elif approval.used_at:
            reason = "The last approval has been used."
        else:
            reason = "The last approval is for another plan."
        raise EarmarkError(
            f"This run would send audio to {names}, for about {cost}. {reason} No audio was sent.\n{HOW}"
        )
