import pytest

from ralph_ci.checks.translations.placeholders import advice_on_order, placeholder_fault

FILES = "{n, plural, one {# file} other {# files in {folder}}}"


def fault(source, target):
    return placeholder_fault({"": source}, {"": target}, "key")


@pytest.mark.parametrize(
    "placeholder",
    "%s %d %.2f %1$s %@ %1 %(name)s %name% :name {name} {0} {} {{name}} %{name} %<name> $name$".split(),
)
def test_each_style_is_missed_and_found(placeholder):
    assert fault(f"Hello {placeholder}!", "Hallo!").startswith("lacks ")
    assert fault(f"Hello {placeholder}!", f"{placeholder}, hallo") is None


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("%s of %d", "%2$d: %1$s"),
        ("100% sure, 5%discount", "Ganz sicher, mit Rabatt"),
        ("Half", "50%ig, %5, Nutzer:innen, Hinweis :siehe"),
        ("%d%% done", "%%%d bitti"),
        ("%dx%d", "%d × %d"),
        ("See https://example.org/a%20dog:cat at 10:30 :smile:", "Siehe dort"),
        ("%B %d, %Y", "%e. %B %Y"),
        ("The :attribute field", ":Attributeは"),
        ("In :city", "Ort:cityssä"),
        ("{{ name }} has {{count, number}}", "{{- name}} hat {{count}}"),
        ("{ limit } or {0,number,#.##}", "{limit} oder {0}"),
        ("{0} None|{1} One|]1,Inf[ %count% apples", "%count% Äpfel"),
        (FILES, "{n, plural, one {Datei} few {{folder}} other {{n} in {folder}}}"),
        ("{n, plural, one {day} other {days}}", "{n}日"),
        ("{who, select, male {He} other {They}}", "{who, select, female {Sie} other {Er}}"),
        ("{0,choice,0#none|1<{0} in {1}}", "{0} in {1}"),
        ('Send {"a": 1}', 'Sende {"b": 2}'),
    ],
)
def test_right_translations_pass(source, target):
    assert fault(source, target) is None


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Hi {name}", "Hallo {Name}", "lacks {name} and has {Name}, which the source lacks"),
        ("Hi {{name}}", "Hallo {name}", "lacks {{name}} and has {name}, which the source lacks"),
        ("Hi %{name}", "Hallo {name}", "lacks %{name} and has {name}, which the source lacks"),
        ("Hi", "Hallo %s", "has %s, which the source lacks"),
        ("%s and %s", "%s", "lacks %s"),
        ("%s of %d", "%d von %s", "lacks %d, %s and has %d, %s, which the source lacks"),
        (":name and :name_full", ":name_full", "lacks :name"),
        (FILES, "{n, plural, one {Datei} other {Dateien}}", "lacks {folder}"),
        (FILES, "{n, plural, one {{folder}}}", "has no `other` branch in {n}"),
        (FILES, "{n, plural, eins {a} other {{folder}}}", "has `eins`, which is no plural form, in {n}"),
        (FILES, "{n, plural, other {{folder}}", "doesn't close the braces of {n}"),
        (FILES, "{n, Mehrzahl, other {in {folder}}}", "has `Mehrzahl` where plural or select belongs"),
    ],
)
def test_wrong_translations_are_explained(source, target, expected):
    assert fault(source, target) == expected


def test_placeholders_in_another_order_get_advice():
    advice = advice_on_order({"": "%s of %d"}, {"": "%d von %s"}, "")
    assert advice == "Hint: Their order differs from the source's, so number them: %2$d, %1$s"


def test_only_the_count_may_be_left_out_of_a_form_for_one_number():
    source = {"one": "%{count} file by %{name}", "other": "%{count} files by %{name}"}
    general = "%{count} von %{name}"
    assert placeholder_fault(source, {"one": "Eine von %{name}", "other": general}, "key") is None
    assert placeholder_fault(source, {"one": "%{count}", "other": general}, "key") == "lacks %{name}"
    assert placeholder_fault(source, {"one": general, "other": "%{name}"}, "key") == "lacks %{count}"
