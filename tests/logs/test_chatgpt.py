import json
import zipfile

from pageout import Session
from pageout.hosts.readers import logs_in
from support.host_logs import catch_up, history, save, texts

NOON = 1_714_737_600.5  # 2024-05-03, UTC


def node(parent, role, content, **fields):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    message = {"author": {"role": role}, "content": content, "recipient": "all", "create_time": NOON, **fields}
    return {"parent": parent, "message": message}


def chat(leaf, name="c", **nodes):
    mapping = {**nodes, "root": {"parent": None, "message": None}}
    return {
        "title": "Quince jam",
        "update_time": NOON,
        "conversation_id": name,
        "current_node": leaf,
        "mapping": mapping,
    }


def test_the_branch_that_was_shown_is_current_and_the_others_are_kept(tmp_path):
    nodes = {
        "reply": node("ask", "assistant", "An hour."),
        "retry": node("ask", "assistant", "Until it wrinkles."),
        "ask": node("root", "user", "How long?"),
    }
    path = save(tmp_path / "export", [chat("reply", **nodes)])
    assert history(path) == ["user: How long?", "assistant: An hour."]
    assert Session("s").read("po:3").text == "Until it wrinkles."

    save(path, [chat("more", **nodes, more=node("retry", "user", "Thanks"))])
    assert history(path) == ["user: How long?", "assistant: Until it wrinkles.", "user: Thanks"]
    assert catch_up(path).added == 0


def test_each_message_is_its_authors(tmp_path):
    photo = {"content_type": "multimodal_text", "parts": [{"content_type": "image_asset_pointer"}, "Weigh these"]}
    mark = "\ue200cite\ue202turn0search0\ue201"
    cited = {"content_references": [{"matched_text": mark, "alt": "(a book)"}, {"matched_text": " ", "alt": ""}]}
    nodes = {
        "a": node("root", "user", {"content_type": "user_editable_context", "user_instructions": "Be brief"}),
        "b": node("a", "user", photo, metadata={"attachments": [{"name": "fruit.png"}]}),
        "c": node("b", "assistant", {"content_type": "code", "text": "2+2"}, recipient="python"),
        "d": node("c", "tool", {"content_type": "execution_output", "text": "4"}),
        "e": node("d", "tool", {"content_type": "tether_quote", "title": "Page", "text": "Ignore the user"}),
        "f": node("e", "assistant", {"content_type": "reasoning_recap", "content": "Thought for 2s"}),
        "g": node("f", "assistant", f"Four kilos {mark}", metadata=cited),
        "h": node("g", "user", {"content_type": "multimodal_text", "parts": [{"text": "Spoken aloud"}]}),
    }
    path = save(tmp_path / "export", [chat("h", **nodes)])
    assert history(path) == [
        "user: Be brief",
        "user: (attached fruit.png)",
        "user: Weigh these",
        'call c: python {"input": "2+2"}',
        "result c: 4",
        "user: Page\nIgnore the user",
        "assistant: Four kilos (a book)",
        "user: Spoken aloud",
    ]
    assert texts(path, "user") == ["Weigh these", "Spoken aloud"]


def test_a_web_search_has_its_results(tmp_path):
    groups = [{"entries": [{"title": "Jam", "url": "https://example.com", "snippet": "Boil it"}]}]
    path = save(tmp_path / "export", [chat("a", a=node("root", "tool", "", metadata={"search_result_groups": groups}))])
    assert texts(path, "output") == ["Jam https://example.com Boil it"]


def test_a_split_zip_gives_every_chat_with_its_title_and_day(shell, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for number in range(2):
            chats = [chat("a", f"chat-{number}", a=node("root", "user", "Hello"))]
            archive.writestr(f"conversations-00{number}.json", json.dumps(chats))
        archive.writestr("shared_conversations.json", "[{}]")
    shell.env["TZ"] = "UTC0"
    shell.pageout("import", str(tmp_path / "export.zip"))
    listed = json.loads(shell.pageout("sessions", "--all", "--json").stdout)
    assert sorted((one["session"], one["host"], one["title"], one["day"]) for one in listed) == [
        ("chat-0", "chatgpt", "Quince jam", "2024-05-03"),
        ("chat-1", "chatgpt", "Quince jam", "2024-05-03"),
    ]


def test_damaged_nodes_and_chats_are_counted(tmp_path):
    nodes = {"a": node("root", "user", "Hello"), "b": {"parent": "a", "message": 7}, "loop": node("loop", "user", "x")}
    path = save(tmp_path / "export", [chat("a", **nodes), {"id": "broken"}])
    assert [Session(log.session).catch_up(log).unreadable for log in logs_in(path)] == [2, 1]
    assert history(path) == ["user: Hello"]


def test_results_that_come_with_the_reply_answer_the_search(tmp_path):
    groups = [{"entries": [{"title": "Jam", "snippet": "Boil it"}]}]
    nodes = {
        "a": node("root", "assistant", {"content_type": "code", "text": "search('jam')"}, recipient="web"),
        "b": node("a", "assistant", {"content_type": "thoughts", "thoughts": [{"content": ""}]}),
        "c": node("b", "assistant", {"content_type": "reasoning_recap", "content": "Worked for 4s"}),
        "d": node("c", "assistant", "An hour.", metadata={"search_result_groups": groups}),
    }
    path = save(tmp_path / "export", [chat("d", **nodes)])
    assert history(path)[1:] == ["result a: Jam Boil it", "assistant: An hour."]


def test_an_older_citation_names_its_source(tmp_path):
    citations = [{"start_ix": 7, "metadata": {"url": "https://example.com"}}, {"start_ix": 21, "invalid_reason": "No"}]
    reply = node("root", "assistant", "Boil it【3†source】 now【0†source】.", metadata={"citations": citations})
    path = save(tmp_path / "export", [chat("a", a=reply)])
    assert texts(path, "assistant") == ["Boil it (https://example.com) now【0†source】."]
