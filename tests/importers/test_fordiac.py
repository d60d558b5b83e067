import asyncio

import pytest
from building import errors_of, order, registry, run
from fordiac import block_type, network, simple_type, system
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.request import Request
from promptblocks.flows.editing import edits
from promptblocks.importers.reading import import_file


@pytest.fixture
def imported(tmp_path):
    def read(text, name="T.fbt", network=None, **library):
        (tmp_path / "Type Library").mkdir(exist_ok=True)
        for kind, content in library.items():
            (tmp_path / "Type Library" / f"{kind}.fbt").write_text(content)
        (tmp_path / name).write_text(text)
        return import_file(tmp_path / name, registry(), network).flow

    return read


def fire(document, event):
    return asyncio.run(run(document, request=Request(fire=event)))


@pytest.mark.parametrize(
    ("outputs", "text", "expected"),
    [
        ("O:INT", "o := -7 / 2 + 10 * (-7 mod 2); (* a comment *) // another", -13),
        ("O:REAL", "O := 7.0 / 2 + INT_TO_REAL(1) / 4 + 2 ** 2;", 7.75),
        ("O:INT=32767", "O := O + 1;", -32768),
        ("O:UINT", "O := INT_TO_UINT(INT#-1) - REAL_TO_UINT(2.5);", 65533),
        ("O:WORD", "O := NOT WORD#16#00FF AND 16#F0F0 XOR SHL(WORD#1, 2) OR ROR(WORD#2#1, 15);", 0xF006),
        ("O:BOOL", "O := 1; O := NOT (1 < 2 = FALSE) & O XOR 3 <> 3;", True),
        ("O:INT", "IF O > 0 THEN O := 1; ELSIF O = 0 THEN O := 2; ELSE O := 3; END_IF;", 2),
        ("O:INT=5", "CASE O OF -1, 0: O := 1; 2..6: O := 2; O := O * 4; ELSE O := 3; END_CASE;", 8),
        (
            "O:INT",
            "VAR_TEMP i : SINT; END_VAR FOR i := 9 TO 1 BY -2 DO IF i = 3 THEN EXIT; END_IF; O := O + i; END_FOR;",
            21,
        ),
        ("O:INT", "REPEAT O := O + 1; CONTINUE; UNTIL O >= 3 END_REPEAT; WHILE O < 20 DO O := O * 2; END_WHILE;", 24),
        ("O:INT", "ALGORITHM REQ O := 1; WHILE TRUE DO RETURN; END_WHILE; O := 2; END_ALGORITHM", 1),
        (
            "O:INT[1..3]=[2(7)]",
            "O[3] := O[1] + LIMIT(0, 50, 9) + MAX(1, 2, 3) + SEL(TRUE, 0, 1) + MUX(1, 5, 6);",
            [7, 7, 26],
        ),
        (
            "O:STRING",
            "O := CONCAT(LEFT('it$'s; ok', 4), MID('abcd', 2, 2), INT_TO_STRING(FIND('ab', 'b')), '$N');",
            "it'sbc2\n",
        ),
        ("O:TIME", "O := T#100ms + TIME#0.2s + t#1m_1s * 2;", 122.3),
        ("O:INT", "VAR_TEMP in, min : INT := 4; END_VAR O := MIN(in, min + 1);", 4),
        ("O:WORD=255", "O := O AND NOT 1;", 254),
        ("O:WORD", "O := NOT 0;", 65535),
        ("O:BOOL", "O := NOT 0 AND TRUE;", True),
        ("O:DINT", "O := UINT_TO_DINT(UINT#2 - UINT#65530) + (INT#-5 + UINT#3) + INT#2 * 100000;", 200006),
        (
            "O:INT",
            "VAR i, k : INT; END_VAR FOR i := 1 TO 3 DO END_FOR; FOR k := 5 TO 3 DO END_FOR; O := i * 10 + k;",
            45,
        ),
        ("in:INT", "IN := 3;", 3),
    ],
)
def test_structured_text_means_the_same_in_python(imported, outputs, text, expected):
    record = fire(imported(simple_type("T", text, outputs=outputs)), "T.REQ")
    assert (record.end.error, *record.step(1).outcome.outputs.values()) == (None, expected)


def test_whole_numbers_divide_and_wrap_as_in_the_standard(imported):
    document = imported(simple_type("T", "Q := A / B; R := A MOD B; P := A * B;", "A:INT B:INT", "Q:INT R:INT P:INT"))

    @given(st.integers(-32767, 32767), st.integers(-32768, 32767).filter(bool))
    def holds(a, b):
        got = fire(edits.set_inputs(document, "T", {"A": a, "B": b}), "T.REQ").step(1).outcome.outputs
        product = int.from_bytes((a * b).to_bytes(8, "little", signed=True)[:2], "little", signed=True)
        assert got == {"Q": int(a / b), "R": a - int(a / b) * b, "P": product}

    holds()


def test_an_index_outside_an_array_fails_the_step(imported):
    assert (
        "outside 0..1" in fire(imported(simple_type("T", "O[-1] := 1;", outputs="O:INT[2]")), "T.REQ").end.error.message
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (simple_type("T", "O := FANCY(1);", outputs="O:INT"), "the algorithm REQ: the function FANCY is not supported"),
        (simple_type("T", "O := 1;\nO := ;", outputs="O:INT"), "line 2 (O := ;)"),
        (simple_type("T", "O := s.x;", outputs="O:INT"), "s.x is a member"),
        (simple_type("T", "P := 1;", outputs="O:INT"), "no variable P"),
        (simple_type("T", "O := " + "(" * 3000 + "1" + "+1)" * 3000 + ";", outputs="O:INT"), "nests too deep"),
        (simple_type("T", "min := MIN(1, 2);", outputs="min:INT"), "the variable min has the name of a function"),
        (simple_type("T", "", outputs="O:DATE"), "the data type DATE is not supported"),
        (simple_type("T", "", outputs="O:SINT=300"), "outside the range of SINT"),
        (
            block_type("T", '<SimpleFB><Algorithm Name="REQ"><Other Language="C"/></Algorithm></SimpleFB>'),
            "written in C",
        ),
        (block_type("T", '<SimpleFB><Method Name="m"/></SimpleFB>'), "Method m is not supported"),
        (
            block_type("T", "<SimpleFB/>", more='<Plugs><AdapterDeclaration Name="p" Type="A"/></Plugs>'),
            "the adapter p (A)",
        ),
        (block_type("T", "<Service/>"), "service interface block"),
        (block_type("T", '<FBNetwork><FB Name="x" Type="T"/></FBNetwork>'), "contains itself"),
        (block_type("T", '<FBNetwork><FB Name="x" Type="Gone"/></FBNetwork>'), "no file Gone.fbt"),
        ('<AdapterType Name="A"/>', "an adapter type"),
        ("<FBType>\n<oops></FBType>", "line 2"),
        ("", "is empty"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_not_supported_is_refused_by_name(imported, text, words):
    with pytest.raises(UserError) as caught:
        imported(text)
    assert words in str(caught.value)


def test_the_reader_fetches_nothing_and_expands_no_entities(imported, endpoint, tmp_path):
    head, _, body = simple_type("T", "").partition("\n")
    connections = []
    endpoint.verify_request = lambda *arguments: connections.append(arguments)
    assert list(imported(f'{head}<!DOCTYPE FBType SYSTEM "{endpoint.url}/a.dtd">{body}').types) == ["T"]
    for entity in ('"ha"', f'SYSTEM "{endpoint.url}"', f'SYSTEM "{(tmp_path / "T.fbt").as_uri()}"'):
        with pytest.raises(UserError, match="entities"):
            imported(f"{head}<!DOCTYPE FBType [<!ENTITY e {entity}>]>{body.replace('<ST>', '<ST>&e;')}")
    assert connections == []


def test_a_system_keeps_names_positions_and_sub_applications(imported):
    double = simple_type("Double", "O := I * 2;", "I:INT", "O:INT")
    pins = '<SubAppEventInputs><SubAppEvent Name="Go"/></SubAppEventInputs>'
    pins += '<InputVars><VarDeclaration Name="X" Type="INT"/></InputVars>'
    pins += '<OutputVars><VarDeclaration Name="Y" Type="INT"/></OutputVars>'
    inner = network('<FB Name="twice" Type="lib::double"/>', "Go -> twice.REQ", "X -> twice.I, twice.O -> Y")
    members = (
        '<FB Name="first" Type="Double" x="0" y="0"><Parameter Name="I" Value="INT#16#A"/></FB>'
        f'<SubApp Name="sub" x="2000" y="400"><SubAppInterfaceList>{pins}</SubAppInterfaceList>'
        f"<SubAppNetwork>{inner}</SubAppNetwork></SubApp>"
        '<FB Name="wait" Type="E_DELAY" x="2000" y="2000"><Parameter Name="DT" Value="T#20ms"/></FB>'
        '<FB Name="last" Type="Double" x="4000" y="0"/>'
    )
    text = system(
        network(
            members,
            "first.CNF -> sub.Go, first.CNF -> wait.START, wait.EO -> last.REQ",
            "first.O -> sub.X, sub.Y -> last.I",
        )
    )
    document = imported(text, "S.sys", Double=double)
    assert (errors_of(document), list(document.types)) == ([], ["Double", "sub_subapp"])
    assert document.layout == {"first": (0, 0), "sub": (500, 100), "wait": (500, 500), "last": (1000, 0)}
    # No event leaves the sub-application, and its value still does.
    assert fire(document, "first.REQ").steps[-1].outcome.outputs == {"O": 80}
    assert order(fire(imported(text, "S.sys", "app.SUB"), "inputs.Go")) == ["inputs", "twice"]
    with pytest.raises(UserError, match="App/sub"):
        imported(text, "S.sys", "Nope")
