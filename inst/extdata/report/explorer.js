// The item explorer. DataTables sorts and pages the rows; the filters are psylm's.
(() => {
  const { add } = psylm;
  const root = document.getElementById("explorer");
  const MARKED_SHARE = 0.05;
  const LONGEST_MENU = 300;
  const PAGE = 15;
  let data, table, rows, controls, scoredWords;
  const textsOf = [];
  let marked = new Set();

  const option = (menu, text, value) => add(menu, "option", text, { value });
  const isShown = ({ source }) =>
    !controls.model?.value || source === controls.model.value || source === "people";
  const textIds = (row) => textsOf[data.texts?.row[row]] ?? [];

  function addControls() {
    const form = add(root, "form", "", { className: "filters", autocomplete: "off" });
    const field = (text, element, name, properties) =>
      add(add(form, "label", text), element, "", { name, ...properties });
    const menu = (text, name, choices) => {
      const select = field(text, "select", name);
      option(select, "all", "");
      choices.forEach(([label, value]) => option(select, label, value));
    };
    field("Search", "input", "search", { type: "search", placeholder: "Labels or words" });
    data.labels.forEach(({ name, levels }, l) => {
      if (levels.length > LONGEST_MENU) field(name, "input", `label${l}`, { size: 8 });
      else if (levels.length > 1) menu(name, `label${l}`, levels.map((x) => [x, x]));
    });
    const models = new Set(data.columns.map(({ source }) => source));
    models.delete("people");
    if (models.size > 1) menu("Model", "model", [...models].map((x) => [x, x]));
    if (data.columns.some(({ outcomes }) => outcomes)) {
      const choices = data.outcomes.map((name, code) => [name, code]);
      menu("Outcome", "outcome", [...choices, ["models differ", "mixed"]]);
    }
    if (data.columns.some(({ gap }) => gap)) {
      menu("Against people", "disagree", [["disagree most", "most"]]);
    }
    add(form, "button", "Clear", { type: "reset", className: "link" });
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", filter);
    form.addEventListener("reset", () => setTimeout(filter));
    controls = form.elements;
  }

  // A term that is a level, such as AI, finds that level, and not the words that hold it.
  function searchTests(query) {
    const haystack = (row) =>
      (row.haystack ??= textIds(row.id)
        .map((t) => `${data.texts.context[t]} ${data.texts.text[t]}`)
        .join(" ")
        .toLowerCase());
    const levelTest = (term, labels = data.labels) => {
      const found = labels
        .map(({ levels, codes }) => [codes, levels.findIndex((x) => x.toLowerCase() === term)])
        .filter(([, code]) => code >= 0);
      return found.length && ((row) => found.some(([codes, code]) => codes[row.id] === code));
    };
    const namedTest = (phrase) => {
      const label = data.labels.find(({ name }) => phrase.startsWith(`${name.toLowerCase()} `));
      return label && levelTest(phrase.slice(label.name.length + 1), [label]);
    };
    const phrases = query.toLowerCase().split(",").map((phrase) => phrase.trim());
    return phrases.filter(Boolean).flatMap(
      (phrase) =>
        levelTest(phrase) ||
        namedTest(phrase) ||
        phrase.split(/\s+/).map((term) => levelTest(term) || ((row) => haystack(row).includes(term))),
    );
  }

  // With several models in view, an outcome finds the rows in which all of them had it.
  function outcomeTest(wanted) {
    const columns = data.columns.filter((column) => column.outcomes && isShown(column));
    return (row) => {
      const found = new Set(columns.map(({ outcomes }) => outcomes[row.id]));
      found.delete(null);
      return wanted === "mixed" ? found.size > 1 : found.size === 1 && found.has(Number(wanted));
    };
  }

  function markDisagreements() {
    const gaps = data.columns.filter((column) => column.gap && isShown(column));
    for (const row of rows) {
      const known = gaps.map(({ gap }) => gap[row.id]).filter((x) => x !== null);
      row.gap = known.length ? known.reduce((a, b) => a + b) / known.length : null;
    }
    const ranked = rows.filter((row) => row.gap !== null).sort((a, b) => b.gap - a.gap);
    marked = new Set(ranked.slice(0, Math.ceil(MARKED_SHARE * ranked.length)));
  }

  let shownModel = "";
  function filter() {
    if ((controls.model?.value ?? "") !== shownModel) {
      shownModel = controls.model.value;
      data.columns.forEach((column, c) => table.column(`value${c}:name`).visible(isShown(column)));
      root.querySelectorAll("[aria-expanded=true]").forEach((button) => button.click());
      if (controls.disagree) {
        markDisagreements();
        table.rows().invalidate("data");
      }
    }
    const tests = searchTests(controls.search.value);
    data.labels.forEach(({ levels, codes }, l) => {
      const wanted = controls[`label${l}`]?.value;
      const code = levels.indexOf(wanted);
      if (wanted) tests.push((row) => codes[row.id] === code);
    });
    if (controls.outcome?.value) tests.push(outcomeTest(controls.outcome.value));
    if (controls.disagree?.value) tests.push((row) => marked.has(row));
    table.search.fixed("psylm", (_, row) => tests.every((test) => test(row))).draw();
  }

  async function unpackWords() {
    const bytes = Uint8Array.from(atob(data.words), (x) => x.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const scored = await new Response(stream).json();
    let start = 0;
    scored.starts = scored.counts.map((count) => (start += count) - count);
    return scored;
  }

  async function toggle(button) {
    const row = table.row(button.closest("tr"));
    const open = button.getAttribute("aria-expanded") !== "true";
    button.setAttribute("aria-expanded", open);
    if (!open) return row.child.hide();
    const scored = data.words && (await (scoredWords ??= unpackWords()));
    const { text, context, condition, minuend } = data.texts;
    const texts = textIds(row.data().id).map((index) => ({
      index,
      text: text[index],
      context: context[index],
      condition: condition[index],
    }));
    const models = (scored?.models ?? []).filter(({ name }) => isShown({ source: name }));
    const view = Object.assign(document.createElement("div"), { className: "item" });
    psylm.showTexts(view, texts, scored, models, minuend);
    row.child(view).show();
  }

  // Each has its `heading`, `about`, `value` for the CSV file, and settings for DataTables.
  function tableColumns() {
    const escape = DataTable.util.escapeHtml;
    const column = (heading, about, value, sort, display, settings) => ({
      heading,
      about,
      value,
      data: null,
      type: "num",
      render: (_, use, row) => (use === "display" ? display(row) : use === "filter" ? "" : sort(row)),
      ...settings,
    });
    const numbers = (heading, about, value, name, mark = () => "") =>
      column(
        heading,
        about,
        value,
        (row) => value(row) ?? "",
        (row) => mark(row) + (value(row)?.toFixed(2) ?? "\u2013"),
        { name, type: "measure", className: "number", orderSequence: ["desc", "asc"] },
      );
    const columns = data.labels.map(({ name, levels, codes }) => {
      const level = (row) => levels[codes[row.id]] ?? "";
      const settings = { className: "label", orderSequence: ["asc", "desc"] };
      return column(name, "", level, (row) => codes[row.id], (row) => escape(level(row)), settings);
    });
    data.columns.forEach(({ source, what, values }, c) =>
      columns.push(numbers(source, what, (row) => values[row.id], `value${c}`)),
    );
    if (controls.disagree) {
      const mark = (row) => (marked.has(row) ? "\u25c6 " : "");
      columns.push(numbers("Disagreement", "with people (SDs)", (row) => row.gap, "gap", mark));
    }
    if (data.texts) {
      // A word or two mean little without the end of their context.
      const text = (row) => {
        const first = textIds(row.id)[0];
        const [own, context] = [data.texts.text[first] ?? "", data.texts.context[first]];
        if (own.length > 25 || !context) return own;
        return `${context.length > 60 ? `\u2026${context.slice(-50)}` : context} ${own}`;
      };
      const button = (row) =>
        `<button type="button" class="link" aria-expanded="false">${escape(
          text(row).length > 110 ? `${text(row).slice(0, 100)}\u2026` : text(row),
        )}</button>`;
      const settings = { className: "long", orderable: false };
      columns.splice(data.labels.length, 0, column("Text", "", text, () => 0, button, settings));
    }
    return columns;
  }

  function download(columns) {
    const shown = columns.filter((_, c) => table.column(c).visible());
    const cell = (value) => `"${psylm.inert(String(value ?? "")).replaceAll('"', '""')}"`;
    const found = table.rows({ search: "applied", order: "applied" }).data().toArray();
    const lines = [
      shown.map(({ heading, about }) => cell(about ? `${heading}: ${about}` : heading)),
      ...found.map((row) => shown.map(({ value }) => cell(value(row)))),
    ];
    const file = new Blob([lines.map((line) => `${line}\n`).join("")], { type: "text/csv" });
    const link = { href: URL.createObjectURL(file), download: "items.csv" };
    Object.assign(document.createElement("a"), link).click();
  }

  // Each entry of the history holds the view, so that Back and a reload restore it.
  function remember() {
    const values = Object.fromEntries(new FormData(controls.search.form));
    history.replaceState({ values, order: table.order().map(([c, way]) => [c, way]) }, "");
  }

  function start() {
    data = JSON.parse(document.getElementById("item-data").textContent);
    rows = data.labels[0].codes.map((_, id) => ({ id, gap: null }));
    data.texts?.group.forEach((group, text) => (textsOf[group] ??= []).push(text));
    const help = add(root, "p", "Click a heading to sort, and a text to see it word by word.", {
      className: "note",
    });
    addControls();
    if (controls.disagree) {
      markDisagreements();
      help.append(
        " Disagreement is the distance between people and the models in view, each in standard" +
          " deviations over items. \u25c6 marks the 5% of rows where it is largest.",
      );
    }
    const count = add(root, "p", "", { id: "item-count", className: "note", role: "status" });
    const columns = tableColumns();
    const element = add(root, "table");
    const header = add(add(element, "thead"), "tr");
    for (const { heading, about } of columns) {
      const cell = add(header, "th", heading, { scope: "col" });
      if (about) add(cell, "small", about);
    }
    // A missing value comes last in both directions.
    const compare = (way) => (a, b) => (a === "") - (b === "") || way * (a - b);
    DataTable.type("measure", { order: { asc: compare(1), desc: compare(-1) } });
    const saved = history.state;
    table = new DataTable(element, {
      data: rows,
      columns,
      order: saved?.order?.filter(([c]) => c < columns.length) ?? [],
      orderDescReverse: false,
      orderClasses: false,
      autoWidth: false,
      pageLength: PAGE,
      layout: { topStart: null, topEnd: null, bottomStart: "paging", bottomEnd: null },
      language: { zeroRecords: "No item matches." },
      rowCallback: (line, row) => line.classList.toggle("disagrees", marked.has(row)),
    });
    element.parentNode.classList.add("scroll");
    element.addEventListener("click", ({ target }) => target.matches("button.link") && toggle(target));
    const tools = add(root, "p", "", { className: "tools" });
    add(tools, "button", "Download these rows").addEventListener("click", () => download(columns));
    // DataTables replaces its paging buttons at each draw, which would drop the focus.
    let pressed;
    table.on("preDraw", () => {
      pressed = document.activeElement.dataset.dtIdx;
    });
    table.on("draw", () => {
      if (pressed) root.querySelector(`[data-dt-idx="${pressed}"]`)?.focus();
      const found = table.page.info().recordsDisplay;
      count.textContent = `${found.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
      psylm.pinLabels(element);
      remember();
    });
    for (const [name, value] of Object.entries(saved?.values ?? {})) {
      if (controls[name]) controls[name].value = value;
    }
    filter();
    addEventListener("hashchange", remember);
  }

  // The first screen is painted before a large study's rows are read.
  requestAnimationFrame(() => setTimeout(start));
})();
