"""What only shows once the program runs: broken formats, stand-ins, and keys that no file has."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.checks.translations.compare import as_source, compare
from ralph_ci.checks.translations.formats import read_catalog
from ralph_ci.checks.translations.locales import Spot
from ralph_ci.checks.translations.pairing import Pair
from tests.checks.running import check, places


def findings(source, target, flag="", locale="fr"):
    entry = f"#, {flag}\nmsgid {json.dumps(source)}\nmsgstr {json.dumps(target)}\n"
    messages = read_catalog(entry.encode(), "a.po").messages
    pair = Pair("a.po", spot=Spot("", locale, ".po"))
    return [fault.finding for fault in compare(as_source(messages, own=True), messages, pair)]


@pytest.mark.parametrize(
    ("flag", "source", "target", "cause"),
    [
        ("python-format", "%(who)s saves 5%%", "%(who)s gagne 5% ce jour", "stray `% c`"),
        ("python-format", "%(who)s saves", "%(who)s gagne 5%", "stray `%`"),
        ("python-format", "Hi %(who)s", "Salut %(who)d", "may not fit"),
        ("", "Hi %(who)s", "Salut %(who)s, 100% sûr", "stray"),
        ("python-format", "%s of %d", "%d de %s", "keep its order"),
        ("c-format", "%s of %.2f", "%.2f de %s", "%2$.2f, %1$s"),
        ("php-format", "%d%% of it", "%d% de cela", "stray"),
        ("python-brace-format", "Hi {who}", "Salut {who} }", "can't be formatted"),
        ("python-brace-format", "Hi {who}", "Salut { who }", "which the source lacks"),
        ("python-brace-format", "Hi {who}", "Salut {who:d}", "may not fit"),
        ("java-format", "Could not send {0}", "Impossible d'envoyer {0}", "apostrophe"),
        ("java-format", "No ''{0}''", "Pas de '{0}'", "apostrophe"),
        ("java-format", "Sent {0}", "Envoyé {0} {", "not closed"),
    ],
)
def test_a_format_that_would_break(flag, source, target, cause):
    (finding,) = findings(source, target, flag)
    assert (finding.rule, finding.level) == ("placeholder", "error")
    assert cause in finding.text


@pytest.mark.parametrize(
    ("flag", "source", "target"),
    [
        ("python-format", "%(n)d saves 5%%", "%(n)s gagne 5 %%"),
        ("no-python-format", "%(who)s saves", "%(who)s gagne 5%"),
        ("", "Save 5% now", "Gagnez 5% ce jour"),
        ("c-format", "%s of %lu", "%2$lu de %1$s"),
        ("python-brace-format", "{} of {}", "{1} de {0}"),
        ("java-format", "Could not send {0}", "Impossible d''envoyer {0}"),
        ("", "Could not send {0}", "Impossible d'envoyer {0}"),
    ],
)
def test_a_format_that_works(flag, source, target):
    assert findings(source, target, flag) == []


@given(
    st.lists(st.sampled_from(["%(who)s", "%(who)d", "%(n)d", "%(n)s", "%s", "%%", "%", " ", "c", "é", "("]), max_size=6)
)
def test_what_python_refuses_is_found(pieces):
    target = "".join(["%(who)s %(n)d ", *pieces])
    try:
        target % {"who": "Ada", "n": 2}
    except (TypeError, ValueError, KeyError):
        assert [finding.rule for finding in findings("%(who)s has %(n)d", target, "python-format")] == ["placeholder"]


def test_a_properties_file_holds_message_formats(project):
    project.write({"m.properties": "a=Send {0}\nb=Today\n", "m_fr.properties": "a=L'envoi {0}\nb=Aujourd'hui\n"})
    outcome = check(project, builtin="translations", targets=["m_{locale}.properties"])
    assert places(outcome) == [("m_fr.properties", 1, "placeholder")]


@pytest.mark.parametrize(
    ("source", "target", "locale", "expected"),
    [
        ("Pay now", "__cart.pay", "de", [("missing", "error")]),
        ("Pay now", "__Jetzt__ zahlen", "de", []),
        ("All", "TODO", "es", [("missing", "error")]),
        ("ALL", "TODO", "es", []),
        ("All", "Todo", "es", []),
        ("Pay for your order", "Pay for your order", "de", [("untranslated", "warning")]),
        ("Pay for your order", "Pay for your order", "en_GB", []),
        ("Visual Studio Code", "Visual Studio Code", "de", []),
        ("{a} - {b} <b>{c}</b> %s Info", "{a} - {b} <b>{c}</b> %s Info", "de", []),
    ],
)
def test_stubs_and_copies(source, target, locale, expected):
    assert [(finding.rule, finding.level) for finding in findings(source, target, locale=locale)] == expected


JSON = {"l/en/shop.json": '{"cart": {"pay": "Pay", "item_one": "Item", "item_other": "Items"}}'}
LARAVEL = {"l/en/cart.php": "<?php return ['pay' => 'Pay'];"}
GETTEXT = {"l/de/django.po": 'msgid "Pay 5%% now"\nmsgstr "5%% zahlen"\n\nmsgid "Hi %(who)s"\nmsgstr "Hallo %(who)s"\n'}
# The first line of each has only keys that exist or can't be known. Each later line has one that is undefined.
USES = {
    "a.twig": (
        JSON,
        "{{ 'cart.pay'|trans }} {{ ('cart.' ~ step ~ '.x')|trans }} {# {{ 'a'|trans }} #} {{ 'b'|trans({}, 'admin') }}",
        "{{ 'cart.empty' | trans({'%n%': 1}, 'shop') }}",
        "{% trans %}cart.gone{% endtrans %}",
        """{{ title(open ? "cart.open"|trans : '') }}""",
    ),
    "a.blade.php": (
        LARAVEL,
        """{{ __('cart.pay') }} {{ __("cart.$step") }} {{ __('Pay now') }} {{ __('pkg::a.b') }} {{-- @lang('a') --}}""",
        "<a href='//x'>@lang('cart.empty')</a>",
        "{{ trans_choice('cart.items', 2) }}",
    ),
    "a.php": (
        JSON,
        "<?php $t->trans('cart.pay'); $t->trans('cart.' . $a); $t->trans('x', [], 'validators'); // __('a')",
        "$t->trans('cart.empty', ['n' => 1]);",
    ),
    "a.html": (
        GETTEXT,
        """{% translate "Pay 5% now" %} {% blocktrans %}Hi {{ who }}{% endblocktrans %} {% trans name %}""",
        "{% trans 'Gone' %}",
        "{{ _('Also gone') }}",
        "{% blocktranslate trimmed %} Bye {{ who }} {% endblocktranslate %}",
    ),
    "a.py": (
        GETTEXT,
        """_("Hi %(who)s"); _("Hi " "there"); split("{% trans 'x' %}")  # _("a")""",
        'pgettext("menu", "Gone")',
    ),
    "a.tsx": (
        JSON,
        "t('cart.item', {count}); t('shop:cart.pay'); t('cart'); t(`cart.${a}`); t('other:a'); /* t('a') */",
        "i18n.t('shop:cart.empty');",
        '<Trans i18nKey="cart.gone" />',
    ),
}


@pytest.mark.parametrize("name", USES)
def test_keys_that_only_templates_and_code_have(project, name):
    catalogues, *lines = USES[name]
    translated = {path.replace("/en/", "/de/"): text for path, text in catalogues.items()}
    project.write({**catalogues, **translated, f"views/{name}": "\n".join(lines)})
    outcome = check(project, builtin="translations", targets=["l/{locale}/*"], used_in=["views/"])
    assert places(outcome) == [(f"views/{name}", line, "undefined") for line in range(2, len(lines) + 1)]


def test_used_in_that_matches_nothing_is_never_green(project):
    project.write(GETTEXT)
    outcome = check(project, builtin="translations", targets=["l/{locale}/*"], used_in=["typo/"])
    assert places(outcome) == [("", None, "check-failed")]
