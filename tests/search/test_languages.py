"""Search finds words in any script, in other forms, behind escapes and despite a typo."""

import json

import pytest

from support.histories import assistant, filler, step, user

pytestmark = pytest.mark.parametrize("scope", ["session", "all"])


def refs(results):
    return [hit.ref for hit in results.hits]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("仓库的备份脚本已经改到凌晨3点运行nightly任务。", "脚本 备份"),
        ("仓库的备份脚本已经改到凌晨3点运行nightly任务。", "备份脚本几点运行？"),
        ("端口换成了7001然后重启Redis服务", "redis 7001"),
        ("这只猫很胖", "猫 狗"),
        ("サーバーの証明書を更新しました。", "証明書はいつ更新された？"),
        ("ｻｰﾊﾞｰを再起動", "サーバー"),
        ("배송주소를 바꿨습니다.", "배송주소가"),
        ("돈을 보냈습니다.", "돈이"),
        ("เราเปลี่ยนรหัสผ่านแล้ว", "ลืมรหัสผ่าน"),
        ("Мы удалили старые таблицы.", "таблицей"),
        ("Ελέγξαμε τους λογαριασμούς.", "λογαριασμός"),
        ("हमने किताबें भेजीं", "किताबों"),
        ("Wir haben die Häuser verkauft.", "Hauses"),
        ("Nous avons vendu les chevaux.", "cheval"),
        ("Los pedidos se enviaron por la tarde.", "enviamos"),
        ("Meet at Hauptstraße 4.", "HAUPTSTRASSE"),
        ("“Retries”—we dropped them.", "retry"),
    ],
)
def test_a_word_is_found_in_another_form_or_inside_a_run(work, scope, text, query):
    work.compact([user(text), *step("Bash", {"command": "ls"}, "天气很好 погода nothing")])
    results = work.search(query, scope=scope)
    assert refs(results) == ["po:1"]
    assert "spelled" not in str(results)


def test_the_excerpt_of_long_output_centres_on_a_word_in_another_form(work, scope):
    output = f"{filler('a', 200)}\nОшибка: нет таблицы 订单已经取消\n{filler('b', 200)}"
    work.compact([user("Go."), *step("Bash", {"command": "run"}, output)])
    for query in ("таблицей", "取消订单"):
        assert "нет таблицы 订单已经取消" in work.search(query, scope=scope).hits[0].excerpt


@pytest.mark.parametrize("query", ["取消 订单", "größe", "walrus otter"])
@pytest.mark.parametrize("times", [1, 2])
def test_escaped_json_is_found_and_shown_decoded(work, scope, query, times):
    output = json.dumps({"log": "订单已取消 📦 Größe\nwalrus\totter"})
    if times == 2:
        output = json.dumps({"body": output})
    work.compact([user("Go."), *step("fetch", {}, output)])
    (hit,) = work.search(query, scope=scope).hits
    assert "订单已取消 📦 Größe walrus otter" in hit.excerpt


def test_an_escape_can_be_asked_for_as_it_is_written(work, scope):
    work.compact([user("Go."), *step("Read", {}, r'BOM = "\ufeff"; HALF = "\ud83d"; DIR = "C:\new"')])
    assert r'"\ufeff"' in work.search(r'"\ufeff";', scope=scope).hits[0].excerpt
    assert r"C:\new" in work.search("half dir", scope=scope).hits[0].excerpt


@pytest.mark.parametrize(
    ("query", "guess"),
    [
        ("terrafrom", "terraform"),
        ("teraform", "terraform"),
        ("terraforrm", "terraform"),
        ("terreform", "terraform"),
        ("TERRA", "terraform"),
        ("loadInvoise", "invoice"),
        ("нокладную", "накладную"),
    ],
)
def test_a_query_that_matches_nothing_finds_a_similar_word_and_says_so(work, scope, query, guess):
    work.compact([user("Go."), assistant("Terraform sends the invoice, накладную.")])
    results = work.search(query, scope=scope)
    assert refs(results) == ["po:2"]
    assert f"for {guess}, since nothing matches the query as it is spelled:" in str(results)


def test_no_spelling_is_guessed_beside_a_match_or_for_a_number(work, scope):
    work.compact([user("The batch is 48213."), assistant("The patch is in.")])
    assert refs(work.search("patch", scope=scope)) == ["po:2"]
    assert not work.search("48214", scope=scope).hits


def test_the_middle_of_a_word_is_found(work, scope):
    work.compact([user("Ask the Datenbankadministrator.")])
    assert refs(work.search("bankadmin", scope=scope)) == ["po:1"]
