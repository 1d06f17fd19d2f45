import base64
from urllib.parse import quote

import pytest

from spamfilter.mail import links

TARGET = "https://pill-shop.example/buy?a=1&b=2"
ONCE = quote(TARGET, safe="")


def in_base64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


@pytest.mark.parametrize(
    "rest",
    [
        f"?url={TARGET}",
        f"?id=7&anything={ONCE}&to=reader@other.example",
        "?url=https://pill-shop.example&to=reader@other.example",
        f"?url={quote(quote(ONCE))}",
        "?url=" + "".join(f"%{byte:02x}" for byte in TARGET.encode()),
        "?url=https:%2F%2Fpill-shop.example%2Fbuy",
        "?url=" + quote("HTTP://bank.example%2F@PILL-SHOP.example", safe=""),
        "?url=//pill-shop.example",
        "?redirect_uri=pill-shop.example/buy&utm_source=other.example&u=page.html",
        f"L0/{ONCE}/1/abc",
        f"#{TARGET}",
        "v3/__https:/pill-shop.example/buy__;!!abc",
        "v2/url?u=https-3A__pill-2Dshop.example_buy&d=abc",
        "amp/s/pill-shop.example/buy",
        f"click/{in_base64(TARGET)}/abc",
        f"?u=a1{in_base64(TARGET)}",
        f"?p={in_base64('|' + TARGET)}",
        f"?p={in_base64('7|' + TARGET)}",
        f"?p={in_base64(ONCE)}",
        "?p=" + in_base64(r'{"url":"https:\/\/pill-shop.example","to":"a@other.example"}'),
        f"?p={TARGET.encode().hex()}",
    ],
)
def test_the_target_behind_a_redirector_is_found(rest):
    assert links.hosts([f"https://go.example/{rest}"]) == ["go.example", "pill-shop.example"]


def test_redirectors_may_be_nested():
    inner = quote(f"https://two.example/c/{in_base64(TARGET)}", safe="")
    found = links.hosts([f"https://one.example/?q={inner}"])
    assert sorted(found) == ["one.example", "pill-shop.example", "two.example"]


@pytest.mark.parametrize(
    "address",
    [
        "https://bank.example" + "-session" * 10_000 + "@shop.example/",
        "https://bank.example:443@a@shop.example:8080",
        "https://bank.example%2Flogin%3F@shop.example",
        "https://bank.example&a=1 \t@shop.example",
        "https://shop.example\\@bank.example",
        "https://shop.example?@bank.example",
        "HTTPS:\\\\shop.example",
        "https:shop.example",
        "//shop.example",
        "https://%73ho\np.example",
    ],
    ids=lambda address: address[:40],
)
def test_a_host_is_read_as_browsers_read_it(address):
    assert links.hosts([address]) == ["shop.example"]


def test_addresses_without_a_host_give_none():
    assert links.hosts(["mailto:a@b.example", "cid:a@b.example", "#top", "a/b.html", ""]) == []


def test_an_address_in_text_ends_at_a_space():
    text = f"See <https://go.example/?u={ONCE}>, http://a.example or b@c.example"
    assert links.hosts(links.spelled_out(text)) == ["go.example", "a.example", "pill-shop.example"]
