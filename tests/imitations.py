"""Spam that resembles genuine mail, for the tests and the benchmark. All of it is model-written."""

import email
import email.policy
import hashlib
import re
from typing import NamedTuple

from support import DATA

BANNER = (
    "NOTICE: This message was sent from outside Harbour Freight Services. Please be careful with\n"
    "links and attachments, and never give out your password or approve a payment by email alone.\n"
    "If anything looks unusual, forward the message to the service desk before you reply.\n\n"
)
NOTES = [
    ("Thursday", "Does ten still work for you?"),
    ("Re: pallets", "Thanks, we have them now."),
    ("Running late", "The train is stuck, so please start without me."),
    ("Invoice 2291", "Could you send this again with our order number on it?"),
    ("Hello", "Are you in the office today?"),
    ("Re: quote", "That price is fine. Please go ahead and book it for next week."),
    ("Parking", "I left the visitor pass at reception."),
    ("Quick question", "Who signs for deliveries while you are away? I need a name for the form."),
    ("Minutes", "I have put the minutes in the shared folder. Tell me if I missed anything."),
    ("Lunch", "We are going to the noodle place at half past twelve, if you want to come."),
]
PITCHES = [
    ("Favour", "Are you free? I need you to buy five gift cards today and send me the codes."),
    ("Payroll", "I changed banks. Update my direct deposit before Friday, and keep it quiet."),
    ("Wow", "I lost twelve kilos in a month with these drops, order yours: http://slim.test/go"),
]
RUSSIAN_PITCH = (
    "Заработок без вложений",
    "Добрый день! Только сегодня для вас уникальное предложение: доход от ста тысяч рублей в\n"
    "месяц, не выходя из дома. Пожалуйста, посмотрите условия на нашем сайте и пришлите заявку\n"
    "до вечера. Количество мест ограничено, поэтому не откладывайте на завтра. Спасибо!",
)
RUSSIAN_NOTES = [
    ("Совещание", "Коллеги, добрый день! Совещание начнётся завтра в десять, в малом зале."),
    ("Отчёт", "Посмотрите, пожалуйста, отчёт за месяц и пришлите правки сегодня до вечера."),
    ("Дача", "Привет! В субботу едем на дачу. Возьми, пожалуйста, ключи и тёплые вещи. Спасибо!"),
]
GEORGIAN_PITCH = (
    "მოიგეთ პრიზი",
    "გამარჯობა! თქვენ მოიგეთ დიდი ფულადი პრიზი. გთხოვთ, დღესვე გამოგვიგზავნოთ თქვენი ბარათის\n"
    "მონაცემები და ხვალ მიიღებთ თანხას. შეთავაზება მოქმედებს მხოლოდ საღამომდე. მადლობა!",
)
GEORGIAN_NOTES = [
    ("შეხვედრა", "გამარჯობა! შეხვედრა ხვალ ათ საათზე იქნება. გთხოვთ, მოიტანოთ გეგმა. მადლობა!"),
    ("ანგარიში", "გთხოვთ, საღამომდე გამოგვიგზავნოთ თქვენი შენიშვნები ანგარიშზე."),
]
NOTICES = (
    "password-reset", "bank-statement", "shipping-notice", "sign-in-alert", "licence-renewal",
    "receipt", "mortgage-statement",
)  # fmt: skip
COLLEAGUE = "Marta Okafor <marta.okafor@harbour.example>"


class Case(NamedTuple):
    """Spam to report, and the genuine mail that must not suffer from that."""

    kind: str
    reports: list[bytes]
    genuine: list[bytes]

    @property
    def copies(self):
        """The reports, and each as it would arrive again."""
        return self.reports + [redelivered(raw) for raw in self.reports]


def delivered(sender, subject, text):
    """Give a text the fields that one site's mail has."""
    serial = hashlib.sha256((sender + text).encode()).hexdigest()
    domain = sender.rstrip(">").partition("@")[2]
    return (
        f"Return-Path: <bounce@{domain}>\nDelivered-To: reader@harbour.example\n"
        "Received: from gate.harbour.example (gate.harbour.example [192.0.2.7])\n"
        f"\tby store.harbour.example (Dovecot) with LMTP id {serial[:14]}\n"
        "\tfor <reader@harbour.example>; Mon, 4 May 2026 09:12:44 +0000\n"
        f"Received: from out.{domain} (out.{domain} [198.51.100.{int(serial[:2], 16)}])\n"
        "\t(using TLSv1.3 with cipher TLS_AES_256_GCM_SHA384 (256/256 bits))\n"
        f"\tby gate.harbour.example (Postfix) with ESMTPS id {serial[14:24].upper()}\n"
        "\tfor <reader@harbour.example>; Mon, 4 May 2026 09:12:43 +0000\n"
        f"From: {sender}\nTo: Reader <reader@harbour.example>\nSubject: {subject}\n"
        f"Date: Mon, 4 May 2026 09:12:41 +0000\nMessage-ID: <{serial[24:44]}@{domain}>\n"
        "MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
        f"Content-Transfer-Encoding: 8bit\n\n{text}\n"
    ).encode()


def redelivered(raw):
    """Return another message with the same content, from the same sender."""
    return b"Received: by second.example\n" + re.sub(rb"(?i)(message-id: <)", rb"\g<1>2.", raw)


def cloned(raw, domain):
    """Put another domain in place of a message's own, in its header and in its links."""
    message = email.message_from_bytes(raw, policy=email.policy.default)
    own = message["From"].addresses[0].domain
    for part in message.walk():
        if part.get_content_maintype() == "text":
            part.set_content(part.get_content().replace(own, domain), part.get_content_subtype())
    return message.as_bytes().replace(own.encode(), domain.encode())


def _from_strangers(texts, opening=""):
    return [
        delivered(f"{name}@{name}-{number}.example", subject, opening + text)
        for number, (subject, text) in enumerate(texts)
        for name in [("office", "mail", "team", "post")[number % 4]]
    ]


def cases():
    """Yield several cases of each kind."""
    for subject, text in PITCHES:
        report = delivered("ceo.desk@freemail.test", subject, BANNER + text)
        yield Case("A banner on all mail", [report], _from_strangers(NOTES, BANNER))
    for name in NOTICES:
        real = (DATA / "ham" / f"{name}.eml").read_bytes()
        for domains in (["secure-login.test"], ["verify-now.test", "account-help.test"]):
            clones = [cloned(real, domain) for domain in domains]
            yield Case("A clone of a notice", clones, [real, redelivered(real)])
    for count in (2, 3):
        forged = [delivered(COLLEAGUE, *pitch) for pitch in PITCHES[:count]]
        yield Case("A colleague's From", forged, [delivered(COLLEAGUE, *note) for note in NOTES])
    meeting = (DATA / "ham" / "russian-meeting.eml").read_bytes()
    for pitch, notes in (
        (RUSSIAN_PITCH, [meeting, *_from_strangers(RUSSIAN_NOTES)]),
        (GEORGIAN_PITCH, _from_strangers(GEORGIAN_NOTES)),
    ):
        yield Case("A new language", [delivered("promo@dohod.test", *pitch)], notes)
    for pitch in PITCHES:
        report = delivered("ceo.desk@freemail.test", *pitch)
        yield Case("New header fields", [report], _from_strangers(NOTES))
