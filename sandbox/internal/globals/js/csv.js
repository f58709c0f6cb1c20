({ load, parseCSV, writeCSV }) => {
  const isBytes = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value) || value instanceof load('blob').Blob;

  // readOptions refuses an unknown option, since ignoring a delimiter or a header would give other data than was meant.
  function readOptions(method, options, known) {
    if (typeof options !== 'object' || Array.isArray(options)) throw new TypeError(`CSV.${method} takes its options as an object, like {separator: ";"}`);
    const unknown = Object.keys(options).find((name) => !known.includes(name));
    if (unknown !== undefined) throw new TypeError(`CSV.${method} has no option ${unknown}: its options are ${known.join(', ')}`);
    const separator = options.separator ?? undefined, headers = options.headers ?? true;
    if (separator !== undefined && (typeof separator !== 'string' || separator.length !== 1 || /["\r\n\0\uD800-\uDFFF\uFFFD]/.test(separator))) {
      throw new TypeError('separator must be one character other than a quote or a line break, like ";" or "\\t"');
    }
    if (typeof headers !== 'boolean' && !(Array.isArray(headers) && headers.length)) throw new TypeError("headers must be true, false or a list of the columns' names");
    return { separator, headers: typeof headers === 'boolean' ? headers : Array.from(headers, String), bom: options.bom };
  }

  function parse(input, options) {
    const { separator, headers } = readOptions('parse', options ?? {}, ['separator', 'headers']);
    if (typeof input === 'string') return parseCSV(input, separator, headers);
    if (isBytes(input)) return parseCSV(load('blob').view(input), separator, headers);
    throw new TypeError(`CSV.parse takes a string, a File, a Blob or bytes${input instanceof Promise ? ', and got a Promise. Put await before it' : ''}`);
  }

  const plain = (_, value) => value instanceof Set ? [...value] : value instanceof Map ? Object.fromEntries(value) : value;

  function cellText(value, row, column) {
    if (typeof value === 'string') return value;
    if (value === null || value === undefined) return '';
    if (typeof value !== 'object' && typeof value !== 'function') return String(value);
    if (value instanceof Date) return value.toJSON() ?? '';
    if (value instanceof Error) return String(value);
    if (value instanceof Promise) throw new TypeError(`CSV.stringify: rows[${row}][${JSON.stringify(column)}] is a Promise. Put await before it`);
    if (typeof value === 'function' || isBytes(value)) throw new TypeError(`CSV.stringify: rows[${row}][${JSON.stringify(column)}] is a function or bytes, which a cell can't hold. Turn it into text first`);
    const json = JSON.stringify(value, plain) ?? '';
    return json[0] === '"' ? JSON.parse(json) : json;
  }

  function readRows(given) {
    if (typeof given !== 'object' || !given?.[Symbol.iterator]) {
      throw new TypeError(`CSV.stringify takes a list of rows, each an object or an array${given instanceof Promise ? ', and got a Promise. Put await before it' : ''}`);
    }
    const rows = Array.from(given, (row) => row instanceof Map ? Object.fromEntries(row) : row instanceof Set ? [...row] : row);
    rows.forEach((row, i) => {
      if (row instanceof Promise) throw new TypeError(`CSV.stringify: rows[${i}] is a Promise. Use await Promise.all(rows)`);
      if (typeof row !== 'object' || row === null || row instanceof Date || ArrayBuffer.isView(row)) {
        throw new TypeError(`CSV.stringify: rows[${i}] is not an object or an array. For one column, pass values.map((value) => [value])`);
      }
      if (Array.isArray(row) !== Array.isArray(rows[0])) throw new TypeError(`CSV.stringify: rows[${i}] is not of the same sort as rows[0]. Pass only objects or only arrays`);
    });
    return rows;
  }

  function allKeys(rows) {
    const keys = new Set();
    for (const row of rows) for (const key of Object.keys(row)) keys.add(key);
    return [...keys];
  }

  function stringify(given, options) {
    const { separator = ',', headers, bom } = readOptions('stringify', options ?? {}, ['separator', 'headers', 'bom']);
    const rows = readRows(given), areArrays = Array.isArray(rows[0]);
    const names = Array.isArray(headers) ? headers : areArrays ? [] : allKeys(rows);
    const records = rows.map((row, i) => areArrays
      ? Array.from(row, (value, column) => cellText(value, i, column))
      : names.map((name) => name in Object.prototype && !Object.hasOwn(row, name) ? '' : cellText(row[name], i, name)));
    return (bom ? '\uFEFF' : '') + writeCSV(headers && names.length ? [names].concat(records) : records, separator);
  }

  return { CSV: { parse, stringify } };
};
