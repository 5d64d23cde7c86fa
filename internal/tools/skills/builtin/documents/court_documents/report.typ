// The PDF layout. pdf_writer.py writes content.json.
#let data = json("content.json")
#let (primary, muted, rule, band) = ("primary", "muted", "rule", "band").map(name => rgb(data.colors.at(name)))
#let is-chinese = data.lang == "zh"

#set document(title: if data.title != "" { data.title }, author: if data.author != "" { data.author } else { () })
#set text(font: data.fonts, size: 10.5pt, lang: data.lang, top-edge: 0.8em, bottom-edge: -0.2em)
#set par(leading: if is-chinese { 0.6em } else { 0.4em }, spacing: 1em, justify: is-chinese)
#set page(paper: "a4", margin: 2.5cm, footer: context text(9pt, muted)[#data.title #h(1fr) #counter(page).display()])
#show heading: set block(above: 17pt, below: 9pt)
#show heading: set text(11pt, primary)
#show heading.where(level: 1): set text(15pt)
#show heading.where(level: 2): set text(12.5pt)
#show raw: set text(font: ("DejaVu Sans Mono", ..data.fonts), size: 9pt)

#let format-spans(spans) = for span in spans {
  let body = if span.is_code { raw(span.text) } else { text(span.text) }
  if span.is_bold { body = strong(body) }
  if span.is_italic { body = emph(body) }
  if span.is_struck { body = strike(body) }
  if span.url != "" { body = link(span.url, underline(text(primary, body))) }
  body
}

#let format-caption(entry, ..options) = if "caption" in entry {
  block(width: 100%, ..options, align(center, text(9pt, muted, weight: "bold", entry.caption)))
}

#let format-table(entry) = {
  set text(9.5pt)
  set par(justify: false, leading: 0.35em)
  format-caption(entry, sticky: true, above: 14pt, below: 6pt)
  block(below: 14pt, table(
    columns: entry.widths.map(width => width * 1fr),
    align: entry.alignments.map(name => (left: left, center: center, right: right).at(name) + horizon),
    inset: (x: 6pt, y: 5pt),
    stroke: (x: none, y: 0.5pt + rule),
    fill: (_, row) => if row == 0 { primary } else if calc.even(row) { band },
    table.header(..entry.rows.first().map(cell => text(white, weight: "bold", [#format-spans(cell)]))),
    ..entry.rows.slice(1).map(row => row.map(cell => [#format-spans(cell)])).flatten(),
  ))
}

#if data.title != "" {
  set par(justify: false)
  block(width: 100%, stroke: (bottom: 1pt + primary), inset: (bottom: 10pt), below: 10pt, text(22pt, primary, weight: "bold", data.title))
}
#if data.subtitle != "" { block(below: 8pt, text(13pt, muted, data.subtitle)) }
#if data.byline != "" { block(text(9.5pt, muted, data.byline)) }

#for entry in data.blocks {
  if entry.kind == "heading" {
    heading(level: entry.level, [#format-spans(entry.spans)])
  } else if entry.kind == "table" {
    format-table(entry)
  } else if entry.kind == "image" {
    block(breakable: false, width: 100%, below: 14pt, {
      align(center, image(entry.path, width: entry.width * 1pt, alt: entry.at("caption", default: none)))
      format-caption(entry, above: 6pt)
    })
  } else if entry.kind == "pagebreak" {
    pagebreak(weak: true)
  } else if entry.kind in ("bullet", "number") {
    let marker = if entry.kind == "number" { str(entry.number) + "." } else if entry.depth == 1 { "•" } else { "–" }
    block(spacing: 0.75em, inset: (left: (entry.depth - 1) * 1.8em), grid(columns: (1.8em, 1fr), marker, [#format-spans(entry.spans)]))
  } else if entry.kind == "quote" {
    block(stroke: (left: 2pt + rule), inset: (left: 10pt, y: 3pt), text(muted, [#format-spans(entry.spans)]))
  } else if entry.kind == "code" {
    block(width: 100%, fill: band, inset: 8pt, par(justify: false, format-spans(entry.spans)))
  } else {
    block(inset: (left: entry.depth * 1.8em), par([#format-spans(entry.spans)]))
  }
}
