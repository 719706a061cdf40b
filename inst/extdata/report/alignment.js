// An item's texts, aligned word by word and shaded by surprisal.
psylm.showTexts = (() => {
  const { add } = psylm;
  const DARKEST = { bits: 20, nats: 14 };
  const LONGEST_ALIGNED = 400;
  const sum = (values) => values.reduce((total, value) => total + value, 0);

  // A text's words, each scored one with its place `at` among the run's scored words.
  function wordsOf(text, scored, start) {
    const words = [];
    const unscored = (part) => part.match(/\S+/g)?.forEach((word) => words.push({ word }));
    const whole = text.split(/\s+/);
    const starts = [...whole.keys()].filter((i) =>
      scored.every((word, k) => whole[i + k] === word),
    );
    if (starts.length === 1) {
      const isScored = (i) => i >= starts[0] && i < starts[0] + scored.length;
      return whole.map((word, i) => ({ word, at: isScored(i) ? start + i - starts[0] : undefined }));
    }
    // The run does not record which of two like passages was the target.
    let from = starts.length ? text.length : 0;
    if (starts.length) unscored(scored.length ? `${text} \u2192` : text);
    scored.forEach((word, k) => {
      const found = text.indexOf(word, from);
      if (found >= 0) {
        unscored(text.slice(from, found));
        from = found + word.length;
      }
      words.push({ word, at: start + k });
    });
    unscored(text.slice(from));
    return words;
  }

  function commonWords(a, b) {
    const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
    for (let i = a.length - 1; i >= 0; i--) {
      for (let j = b.length - 1; j >= 0; j--) {
        longest[i][j] =
          a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    const common = [];
    for (let i = 0, j = 0; i < a.length && j < b.length; ) {
      if (a[i] === b[j]) common.push(a[i++]), j++;
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
    return common;
  }

  // Columns, each with every text's words: one that all share, or what lies between two.
  function align(texts) {
    const keys = texts.map((words) => words.map(({ word }) => word.toLowerCase()));
    if (texts.length === 1 || keys.some((words) => words.length > LONGEST_ALIGNED)) {
      const length = Math.max(...texts.map((words) => words.length));
      return Array.from({ length }, (_, i) => texts.map((words) => words.slice(i, i + 1)));
    }
    const columns = [];
    let from = texts.map(() => 0);
    const take = (to) => {
      const column = texts.map((words, t) => words.slice(from[t], to[t]));
      from = to;
      // Stretches of one length are compared word for word.
      if (column.every((words) => words.length === column[0].length)) {
        column[0].forEach((_, i) => columns.push(column.map((words) => [words[i]])));
      } else {
        columns.push(column);
      }
    };
    for (const shared of keys.reduce(commonWords)) {
      take(keys.map((words, t) => words.indexOf(shared, from[t])));
      take(from.map((at) => at + 1));
    }
    take(texts.map((words) => words.length));
    return columns;
  }

  // What each column adds to the difference between two conditions, or to the spread of more.
  function gaps(columns, texts, conditions, model) {
    return columns.map((column) => {
      if (column.flat().every(({ at }) => model.hundredths[at] == null)) return null;
      const means = conditions.map((condition) => {
        const own = [...texts.keys()].filter((t) => texts[t].condition === condition);
        const shares = own.map(
          (t) =>
            sum(column[t].map(({ at }) => (model.hundredths[at] ?? 0) / 100)) /
            (model.tokens?.[texts[t].index] || 1),
        );
        return sum(shares) / own.length;
      });
      return means.length === 2 ? means[0] - means[1] : Math.max(...means) - Math.min(...means);
    });
  }

  // The fewest columns that make up most of what goes the way of the whole difference.
  function drivers(differences) {
    const side = Math.sign(sum(differences));
    const sizes = differences.map((difference) => Math.max(side * difference, 0));
    let missing = 0.7 * sum(sizes);
    return [...sizes.keys()]
      .sort((a, b) => sizes[b] - sizes[a])
      .filter((column) => {
        const needed = missing > 0.005;
        missing -= sizes[column];
        return needed;
      });
  }

  function showModel(parent, model, texts, columns, conditions, unit) {
    add(parent, "h3", model.name);
    const compared = conditions.length > 1;
    const differences = compared ? gaps(columns, texts, conditions, model) : [];
    const driving = drivers(differences);
    const grid = add(parent, "div", "", { className: "aligned" });
    if (compared) {
      const names = add(grid, "div", "", { className: "names" });
      texts.forEach((text) => add(names, "div", text.condition));
      const what = conditions.length === 2 ? conditions.join(" minus ") : "largest minus smallest";
      add(names, "div", what, { className: "gap" });
    }
    columns.forEach((column, c) => {
      const stack = add(grid, "div", "", { className: driving.includes(c) ? "drives" : "" });
      for (const words of column) {
        const line = add(stack, "div");
        for (const { word, at } of words) {
          const chip = add(line, "span", word, { className: "word" });
          if (model.hundredths[at] == null) continue;
          const surprisal = model.hundredths[at] / 100;
          const shade = 0.05 + 0.75 * Math.min(surprisal / DARKEST[unit], 1);
          chip.style.background = `rgb(230 159 0 / ${shade})`;
          add(chip, "sub", surprisal.toFixed(1));
        }
      }
      if (compared) {
        const shown = differences[c]?.toFixed(2).replace(/^-(0\.00)$/, "$1");
        add(stack, "div", shown ?? "", { className: "gap" });
      }
    });
  }

  // `texts` have an `index`, `text`, `context` and `condition`. `scored` has all words.
  return (parent, texts, scored, models, minuend) => {
    for (const context of new Set(texts.map((text) => text.context))) {
      if (context) add(parent, "p", `Context: ${context}`);
    }
    if (!models.length) {
      texts.forEach(({ condition, text }) => add(parent, "p", condition ? `${condition}: ${text}` : text));
      return;
    }
    const columns = align(
      texts.map(({ index, text }) => {
        const start = scored.starts[index];
        return wordsOf(text, scored.words.slice(start, start + scored.counts[index]), start);
      }),
    );
    const conditions = [...new Set(texts.map((text) => text.condition))];
    // A prediction mostly lists last the condition that should be the more surprising.
    conditions.reverse().sort((a, b) => (b === minuend) - (a === minuend));
    models.forEach((model) => showModel(parent, model, texts, columns, conditions, scored.unit));
    const notes = [`Darker words are more surprising, and small numbers are ${scored.unit}.`];
    if (conditions.length > 1) {
      const per = models[0].tokens ? ` in ${scored.unit} per token` : "";
      notes.push(`The last line is each stretch's part in the difference${per}. Boxed words drive it.`);
    }
    add(parent, "p", notes.join(" "), { className: "note" });
  };
})();
