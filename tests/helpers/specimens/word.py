"""A docx, written as XML since no library writes all of it."""

from lxml import etree
from pptx import Presentation

from .packages import NAMESPACES, OFFICE, charts, label_values, relations, zipped

UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
CHANGE = 'w:id="90" w:author="Ann" w:date="2026-01-01T00:00:00Z"'


def run(text, looks=""):
    return raw(f'<w:t xml:space="preserve">{text}</w:t>', looks)


def raw(content, looks=""):
    return f"<w:r><w:rPr>{looks}</w:rPr>{content}</w:r>"


def paragraph(*pieces, looks=""):
    runs = "".join(piece if piece.startswith("<") else run(piece) for piece in pieces)
    return f"<w:p><w:pPr>{looks}</w:pPr>{runs}</w:p>"


def field(code, result=None, data=""):
    shown = "" if result is None else raw('<w:fldChar w:fldCharType="separate"/>') + run(result)
    start = raw(f'<w:fldChar w:fldCharType="begin">{data and f"<w:ffData>{data}</w:ffData>"}</w:fldChar>')
    code = raw(f'<w:instrText xml:space="preserve"> {code} </w:instrText>')
    return start + code + shown + raw('<w:fldChar w:fldCharType="end"/>')


def control(kind, content):
    return f"<w:sdt><w:sdtPr>{kind}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def item(number, level, text):
    return paragraph(text, looks=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>')


def cell(content, looks=""):
    content = content if content.startswith("<") else paragraph(content)
    return f'<w:tc><w:tcPr><w:tcW w:w="2600" w:type="dxa"/>{looks}</w:tcPr>{content}</w:tc>'


def table(*rows, columns=3):
    lines = "".join(
        f"<w:tr>{''.join(each if each[:5] in ('<w:tc', '<w:sd') else cell(each) for each in row)}</w:tr>"
        for row in rows
    )
    grid = '<w:gridCol w:w="2600"/>' * columns
    return f"<w:tbl><w:tblPr/><w:tblGrid>{grid}</w:tblGrid>{lines}</w:tbl>" + paragraph()


def drawing(kind, content, width=5600000, height=2400000):
    return (
        f'<w:drawing><wp:inline><wp:extent cx="{width}" cy="{height}"/><wp:docPr id="7" name="Drawing"/>'
        f'<a:graphic><a:graphicData uri="{kind}">{content}</a:graphicData></a:graphic></wp:inline></w:drawing>'
    )


def text_box(text):
    content = f"<w:txbxContent>{paragraph(text)}</w:txbxContent>"
    outline = '<a:xfrm><a:off x="0" y="0"/><a:ext cx="2400000" cy="500000"/></a:xfrm><a:prstGeom prst="rect"/>'
    shape = f"<wps:wsp><wps:cNvSpPr txBox='1'/><wps:spPr>{outline}</wps:spPr><wps:txbx>{content}</wps:txbx><wps:bodyPr/></wps:wsp>"
    new = drawing("http://schemas.microsoft.com/office/word/2010/wordprocessingShape", shape, 2400000, 500000)
    old = f"<w:pict><v:shape><v:textbox>{content}</v:textbox></v:shape></w:pict>"
    return raw(
        f'<mc:AlternateContent><mc:Choice Requires="wps">{new}</mc:Choice><mc:Fallback>{old}</mc:Fallback></mc:AlternateContent>'
    )


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def symbol(font, code):
    return raw(f'<w:sym w:font="{font}" w:char="{code}"/>')


CHOICES = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Monthly"/><w:listEntry w:val="Quarterly"/></w:ddList>'
FRACTION = f"<m:f><m:num>{math(3)}</m:num><m:den>{math(8)}</m:den></m:f>"
POWER = f"<m:sSup><m:e>{math(17)}</m:e><m:sup>{math(5)}</m:sup></m:sSup>"
BODY = [
    paragraph("Terms", looks='<w:pStyle w:val="Heading1"/>'),
    paragraph("Allow 10", raw("<w:noBreakHyphen/>"), "20 days for de", raw("<w:softHyphen/>"), "livery."),
    paragraph("Tabbed 11", raw("<w:tab/>"), "12", raw("<w:br/>"), "13", raw("<w:cr/>"), "14"),
    paragraph("Margin 15", raw('<w:ptab w:relativeTo="margin" w:alignment="right" w:leader="none"/>'), "16"),
    paragraph("One wo", run("rd", "<w:b/>"), " and 1", run("2", "<w:i/>"), run("34", "<w:u w:val='single'/>"), " in runs"),
    paragraph("Spaces 1\u00a0250\u202fkg, \u221240\u00a0°C, 5\u20136, ½ and 2 * 3 | 4_5 &lt; 6"),
    paragraph("Costs $50", run("1", UP), ", 10", run("-", UP), run("6", UP), " g, CO", run("2", DOWN), ", 101", run("2", DOWN)),
    paragraph("Styled 60", run("7", '<w:rStyle w:val="Inherits"/>'), " lifted 70", run("8", '<w:position w:val="8"/><w:sz w:val="14"/>')),
    paragraph("Was ", run("99", "<w:strike/>"), run("79", "<w:strike w:val='0'/>"), " or ", run("98", "<w:dstrike/>"), " 78"),
    paragraph("Capital ", run("acme", "<w:caps/>"), " shown 21", run("secret 666", "<w:vanish/>"), " only"),
    paragraph("Dose 25 ", symbol("Symbol", "F06D"), "g ", symbol("Symbol", "F0B1"), " 2, ", symbol("Symbol", "F0A3"), " 30"),
    paragraph("Typed 26 ", run("W", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'), " load"),
    paragraph(symbol("Wingdings", "F0FE"), " Insured ", symbol("Wingdings", "F0A8"), " Fragile"),
    paragraph("Fee 80", raw('<w:footnoteReference w:id="2"/>', UP), " and 90", raw('<w:endnoteReference w:id="2"/>', UP), " due"),
    paragraph("Changed ", f"<w:ins {CHANGE}>{run('45')}</w:ins>", " days"),
    paragraph("See ", f'<w:hyperlink r:id="link">{run("our prices")}</w:hyperlink>', " or ", field('HYPERLINK "https://example.org/b"', "the list")),
    paragraph("Simple ", f'<w:fldSimple w:instr=" MERGEFIELD Name ">{run("Marlowe")}</w:fldSimple>', " and complex ", field("QUOTE 4711", "4711")),
    paragraph("Filled ", field("FORMTEXT", "Whitby 52", "<w:textInput/>"), " here"),
    paragraph("Billing ", field("FORMDROPDOWN", data=CHOICES), " chosen"),
    paragraph(field("FORMCHECKBOX", data="<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>"), " Agreed ", field("FORMCHECKBOX", data="<w:checkBox><w:default w:val='0'/></w:checkBox>"), " Declined"),
    paragraph(control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', run("☒")), " Urgent"),
    paragraph("Picked ", control('<w:dropDownList><w:listItem w:displayText="Gold" w:value="3"/></w:dropDownList>', run("Gold"))),
    paragraph("Dated ", control('<w:date><w:dateFormat w:val="d MMMM yyyy"/></w:date>', run("4 March 2027"))),
    control("", paragraph("Block control 53")),
    paragraph("Tagged ", f'<w:smartTag w:element="place">{run("Durham")}</w:smartTag>', " ", f'<w:customXml w:element="a">{run("54")}</w:customXml>'),
    paragraph("Ruby ", raw(f"<w:ruby><w:rubyPr/><w:rt>{run('55')}</w:rt><w:rubyBase>{run('56')}</w:rubyBase></w:ruby>")),
    paragraph("Formula ", f"<m:oMath>{FRACTION}{math('+')}{POWER}</m:oMath>"),
    paragraph("Boxed 57", text_box("58 in a box")),
    *(item(1, 0, "Scope"), item(1, 1, "Goods"), item(1, 1, "Works"), item(1, 2, "Roofs"), paragraph("Between")),
    *(item(1, 0, "Price"), item(1, 1, "Rates"), item(2, 0, "Again"), item(3, 0, "Bullet 59")),
    paragraph("Numbered by style", looks='<w:pStyle w:val="Clause"/>'),
    table(
        ["Region", "Town", "Stock"],
        [cell("North", '<w:vMerge w:val="restart"/>'), "Leeds", cell(paragraph("61") + paragraph("62"))],
        [cell(paragraph(), "<w:vMerge/>"), control("", cell("York")), cell(table(["63"], ["64"], columns=1))],
    ),
    *(paragraph(raw(drawing(f"{OFFICE}/drawingml/2006/chart", f'<c:chart r:id="chart{number}"/>'))) for number in (0, 1)),
]  # fmt: skip


def _level(level, kind, text, start=1):
    return f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'


_LISTS = [
    _level(0, "decimal", "%1.", 7) + _level(1, "decimal", "%1.%2") + _level(2, "lowerLetter", "(%3)"),
    _level(0, "bullet", "•"),
    _level(0, "upperRoman", "Article %1", 14),
]
_NUMBERING = "".join(f'<w:abstractNum w:abstractNumId="{at}">{each}</w:abstractNum>' for at, each in enumerate(_LISTS))
_RESTART = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="33"/></w:lvlOverride>'
_NUMBERING += "".join(
    f'<w:num w:numId="{number}"><w:abstractNumId w:val="{kind}"/>{more}</w:num>'
    for number, kind, more in ((1, 0, ""), (2, 0, _RESTART), (3, 1, ""), (4, 2, ""))
)
_STYLES = (
    '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>'
    '<w:style w:type="paragraph" w:styleId="Clause"><w:name w:val="Clause"/>'
    '<w:pPr><w:numPr><w:numId w:val="4"/></w:numPr></w:pPr></w:style>'
    f'<w:style w:type="character" w:styleId="Mark"><w:name w:val="Mark"/><w:rPr>{UP}</w:rPr></w:style>'
    '<w:style w:type="character" w:styleId="Inherits"><w:name w:val="Inherits"/><w:basedOn w:val="Mark"/></w:style>'
)


def _notes(kind, text):
    separators = "".join(
        f'<w:{kind} w:type="{name}" w:id="{at}">{paragraph(raw(f"<w:{name}/>"))}</w:{kind}>'
        for at, name in enumerate(("separator", "continuationSeparator"))
    )
    return f'{separators}<w:{kind} w:id="2">{paragraph(raw(f"<w:{kind}Ref/>", UP), raw("<w:tab/>"), text)}</w:{kind}>'


def _chart_xml(number):
    deck, (kind, data) = Presentation(), charts()[number]
    chart = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 9, 9, data).chart
    label_values(chart, data[0].name)
    space = chart._chartSpace
    space.remove(space.find("{*}externalData"))
    return etree.tostring(space)


def word(body=BODY, **more):
    """`more` has further parts, each with its root's name, its kind of relation and its content."""
    section = '<w:sectPr><w:headerReference w:type="default" r:id="header"/><w:footerReference w:type="default" r:id="footer"/></w:sectPr>'
    parts = {"styles": ("styles", _STYLES), "numbering": ("numbering", _NUMBERING), **more}
    if body is BODY:
        body = [*body, section]
        parts["footnotes"] = "footnotes", _notes("footnote", "19% tax is added.")
        parts["endnotes"] = "endnotes", _notes("endnote", "Valid for 18 months.")
        parts["header"] = "hdr", paragraph("Invoice 2027/0042")
        parts["footer"] = "ftr", paragraph("Account 55501234")
    office = "application/vnd.openxmlformats-officedocument"
    types = {f"word/{kind}.xml": f"{office}.wordprocessingml.{kind}+xml" for kind in parts}
    types |= {f"word/chart{number}.xml": f"{office}.drawingml.chart+xml" for number in (0, 1)}
    types["word/document.xml"] = f"{office}.wordprocessingml.document.main+xml"
    overrides = "".join(f'<Override PartName="/{name}" ContentType="{kind}"/>' for name, kind in types.items())
    default = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types">{default}{overrides}</Types>',
            "_rels/.rels": relations(("main", "officeDocument", "word/document.xml")),
            "word/_rels/document.xml.rels": relations(
                ("link", "hyperlink", "https://example.org/a"),
                *((kind, kind, f"{kind}.xml") for kind in parts),
                *((f"chart{number}", "chart", f"chart{number}.xml") for number in (0, 1)),
            ),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{''.join(body)}</w:body></w:document>",
            **{f"word/{kind}.xml": f"<w:{root} {NAMESPACES}>{xml}</w:{root}>" for kind, (root, xml) in parts.items()},
            **{f"word/chart{number}.xml": _chart_xml(number) for number in (0, 1)},
        }
    )
