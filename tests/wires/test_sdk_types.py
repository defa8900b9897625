"""Every block and item type of the installed SDKs, compacted at every cut, stays valid and keeps what it sets."""

import uuid

import pytest
from anthropic.types import ContentBlockParam
from anthropic.types.beta import BetaContentBlockParam, BetaMessageParam, BetaToolResultBlockParam
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam

from pageout import Session
from support.histories import assistant, busywork, user
from support.sdk_types import by_tag, conforms, fields, instance, members
from support.validity import anthropic_fault, chat_fault, responses_fault
from support.wire_items import chat_step, chat_work, function_step, reasoning, responses_work

BLOCKS = by_tag(BetaContentBlockParam, ContentBlockParam, fields(BetaToolResultBlockParam)["content"])
ITEMS = by_tag(ResponseInputItemParam)
MESSAGE_ITEMS = [shape for shape in members(ResponseInputItemParam) if "message" in by_tag(shape)]
ITEM_PARTS = by_tag(
    *(fields(shape)["content"] for shape in MESSAGE_ITEMS), fields(ITEMS["function_call_output"])["output"]
)
ROLES = by_tag(ChatCompletionMessageParam, tag="role")
CHAT_PARTS = by_tag(*(fields(shape)["content"] for shape in ROLES.values()), fields(ROLES["assistant"])["tool_calls"])


def from_user(block):
    return [assistant("Send it."), user([block, {"type": "text", "text": "Here it is."}])]


def from_model(*said):
    call, answer = busywork(1, lines=30)
    return [assistant([*said, *call["content"]]), answer]


def in_result(block):
    call, answer = busywork(1, lines=30)
    result = answer["content"][0]
    result["content"] = [{"type": "text", "text": result["content"]}, block]
    return [call, answer]


def as_system(block):
    return [*busywork(1, lines=30), {"role": "system", "content": [block]}]


def called_and_answered(_):
    return [assistant([instance(BLOCKS["tool_use"])]), user([instance(BLOCKS["tool_result"])])]


def run_by_server(block):
    """The result comes a turn after its call, as it does when the model also calls a tool of the caller's."""
    call = instance(BLOCKS["mcp_tool_use" if block["type"].startswith("mcp") else "server_tool_use"])
    if "tool_use_id" not in block:
        block = instance(BLOCKS["mcp_tool_result" if block["type"].startswith("mcp") else "web_search_tool_result"])
    if block["type"] == "tool_search_tool_result":
        found = [instance(BLOCKS["tool_reference"])]
        block["content"] = {"type": "tool_search_tool_search_result", "tool_references": found}
    return [*from_model(call), *from_model(block)]


def pair_of_items(item):
    name = item["type"].removesuffix("_output").removesuffix("_call")
    call = instance(ITEMS.get(f"{name}_call") or ITEMS[name])
    output = instance(ITEMS.get(f"{name}_call_output") or ITEMS[f"{name}_output"])
    if "call_id" in fields(ITEMS[output["type"]]):
        output["call_id"] = "x"
    return [reasoning(), call | {"call_id": "x"}, output]


def program(_):
    calls = responses_work(3, caller={"type": "program", "caller_id": "x"})
    return [reasoning(), instance(ITEMS["program"]), *calls, instance(ITEMS["program_output"]), *function_step()]


def approval(_):
    call = instance(ITEMS["mcp_call"]) | {"id": "mcp_1", "approval_request_id": "x"}
    return [instance(ITEMS["mcp_approval_request"]), instance(ITEMS["mcp_approval_response"]), call, *function_step()]


def in_models_turn(item):
    return [item, *function_step()]


def between_steps(item):
    return [*function_step(), item]


def referenced_call(_):
    call, output = function_step()
    return [{"type": "item_reference", "id": f"fc_{call['call_id']}"}, output]


def users_part(part):
    return [assistant("Send it."), user([part])]


def models_part(part):
    return [instance(MESSAGE_ITEMS[2]) | {"content": [part]}, *function_step()]


def chat_call(call):
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, instance(ROLES["tool"])]


def legacy_function(result):
    return [{"role": "assistant", "content": None, "function_call": {"name": "x", "arguments": "{}"}}, result]


# Where each type stands in a history. A type that is not here fails the first test.
ANTHROPIC = {
    from_user: "text image document search_result container_upload",
    from_model: "thinking redacted_thinking compaction mcp_tool_listing fallback",
    in_result: "tool_reference browser_state",
    as_system: "tool_addition tool_removal",
    called_and_answered: "tool_use tool_result",
    run_by_server: """server_tool_use mcp_tool_use mcp_tool_result web_search_tool_result web_fetch_tool_result
        advisor_tool_result code_execution_tool_result bash_code_execution_tool_result
        text_editor_code_execution_tool_result tool_search_tool_result""",
}
RESPONSES = {
    pair_of_items: """function_call function_call_output custom_tool_call custom_tool_call_output computer_call
        computer_call_output local_shell_call local_shell_call_output shell_call shell_call_output apply_patch_call
        apply_patch_call_output clock_call clock_call_output tool_search_call tool_search_output video_metadata_call
        video_metadata_call_output video_read_call video_read_call_output""",
    program: "program program_output",
    approval: "mcp_approval_request mcp_approval_response mcp_call",
    in_models_turn: """reasoning compaction file_search_call web_search_call image_generation_call
        code_interpreter_call mcp_list_tools""",
    between_steps: """message additional_tools configuration_update reasoning_deadline current_time_reminder
        compaction_trigger""",
    referenced_call: "item_reference",
    users_part: "input_text input_image input_file input_audio input_video_reference",
    models_part: "output_text refusal",
}
CHAT = {
    users_part: "text image_url input_audio file",
    lambda part: [assistant([part]), user("Why not?")]: "refusal",
    chat_call: "function custom",
    lambda message: [*chat_step(), message]: "role:system role:developer role:user",
    lambda _: chat_step(calls=2): "role:assistant role:tool",
    legacy_function: "role:function",
}
LASTING = [
    "container_upload",
    "tool_reference",
    "tool_search_tool_result",
    "tool_addition",
    "tool_removal",
    "compaction",
    "tool_search_output",
    "additional_tools",
    "configuration_update",
    "reasoning_deadline",
    "current_time_reminder",
]

CHAT_TYPES = CHAT_PARTS | {f"role:{role}": shape for role, shape in ROLES.items()}
FORMATS = {
    "anthropic": (ANTHROPIC, BLOCKS, BetaMessageParam, lambda n: busywork(n, lines=30)),
    "openai-responses": (RESPONSES, ITEMS | ITEM_PARTS, ResponseInputItemParam, responses_work),
    "openai-chat": (CHAT, CHAT_TYPES, ChatCompletionMessageParam, chat_work),
}
CASES = {
    f"{wire} {name}": (wire, name, place)
    for wire, (places, *_) in FORMATS.items()
    for place, names in places.items()
    for name in names.split()
}
OPTIONS = [
    {"budget_tokens": 1_800, "keep_steps": 1},
    {"budget_tokens": 2_500, "keep_steps": 3},
    {"budget_tokens": 700, "keep_steps": 0},
    {"mode": "prune", "keep_steps": 1},
]


def fault(wire, messages, originals):
    if wire == "openai-responses":
        return responses_fault(messages, originals)
    return {"anthropic": anthropic_fault, "openai-chat": chat_fault}[wire](messages)


def of_type(value, name):
    if isinstance(value, dict):
        return [value] if value.get("type") == name else of_type(list(value.values()), name)
    return [found for item in value for found in of_type(item, name)] if isinstance(value, list) else []


@pytest.mark.parametrize("wire", FORMATS)
def test_every_type_of_the_sdk_is_classified(wire):
    classified = {name for case_wire, name, _ in CASES.values() if case_wire == wire}
    assert classified == FORMATS[wire][1].keys()


@pytest.mark.parametrize("case", CASES)
def test_a_history_with_this_type_stays_valid_at_every_cut(case):
    wire, name, place = CASES[case]
    _, shapes, message_type, work = FORMATS[wire]
    before, middle = [user("Go."), *work(7)], place(instance(shapes[name]))
    whole = [*before, *middle, *work(4)]
    assert all(conforms(message, message_type) for message in whole)
    assert fault(wire, whole, whole) is None

    after_middle = len(before) + len(middle)
    for end in [*range(len(before) + 1, after_middle + 1), after_middle + 2, len(whole)]:
        history = whole[:end]
        if history[-1].get("type") == "reasoning":
            continue
        for options in OPTIONS:
            session = Session(uuid.uuid4().hex)
            result = session.compact(history, **options)
            is_program_running = name.startswith("program") and not of_type(history, "program_output")
            assert result.status == "compacted" or is_program_running, (end, options)
            assert fault(wire, result.messages, history) is None, (end, options)
            assert [message for message in result.messages if not conforms(message, message_type)] == []
            if name in LASTING and options["keep_steps"]:
                assert of_type(result.messages, name) == of_type(history, name), (end, options)
    session.compact(result.messages)
    assert session.export(wire) == whole
