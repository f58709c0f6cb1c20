({ parseURL, toBytes, toText }) => {
  const percent = (c) => '%' + c.charCodeAt(0).toString(16).toUpperCase();
  const encode = (text) => encodeURIComponent(text.toWellFormed()).replace(/[!'()~]/g, percent).replaceAll('%20', '+');
  const decode = (text) => text.replaceAll('+', ' ').replace(/(%[0-9a-f]{2})+/gi, (run) => toText(toBytes(run.replaceAll('%', ''), 'hex')));

  const parseQuery = (query) => query.replace(/^\?/, '').split('&').filter(Boolean).map((pair) => {
    const [name, ...value] = pair.split('=');
    return [decode(name), decode(value.join('='))];
  });

  // These let a URL and its searchParams keep each other up to date.
  const reset = Symbol('reset'), onChange = Symbol('onChange');

  class URLSearchParams {
    #pairs;
    #changed;
    constructor(init) {
      if (typeof init !== 'object' || init === null) this.#pairs = parseQuery(String(init ?? ''));
      else this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), (pair) => {
        if (typeof pair !== 'object' || pair.length !== 2) throw new TypeError('each parameter must be a [name, value] pair');
        return [String(pair[0]), String(pair[1])];
      });
    }
    [reset](query) { this.#pairs = parseQuery(query); }
    [onChange](listener) { this.#changed = listener; }
    #update(pairs) { this.#pairs = pairs; this.#changed?.(String(this)); }
    #matcher(name, value) { return ([n, v]) => n === String(name) && (value === undefined || v === String(value)); }

    get size() { return this.#pairs.length; }
    get(name) { return this.#pairs.find(this.#matcher(name))?.[1] ?? null; }
    getAll(name) { return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value); }
    has(name, value) { return this.#pairs.some(this.#matcher(name, value)); }
    append(name, value) { this.#pairs.push([String(name), String(value)]); this.#update(this.#pairs); }
    delete(name, value) { const matches = this.#matcher(name, value); this.#update(this.#pairs.filter((pair) => !matches(pair))); }
    set(name, value) {
      const matches = this.#matcher(name), first = this.#pairs.find(matches);
      if (!first) return this.append(name, value);
      first[1] = String(value);
      this.#update(this.#pairs.filter((pair) => pair === first || !matches(pair)));
    }
    sort() { this.#update(this.#pairs.sort(([a], [b]) => (a > b) - (a < b))); }
    forEach(visit, self) { for (const [name, value] of this) visit.call(self, value, name, this); }
    entries() { return this.#pairs.map((pair) => [...pair]).values(); }
    keys() { return this.#pairs.map(([name]) => name).values(); }
    values() { return this.#pairs.map(([, value]) => value).values(); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return this.#pairs.map((pair) => pair.map(encode).join('=')).join('&'); }
    // An object suits the query option and form bodies. A repeated name is a list.
    toJSON() {
      return Object.fromEntries([...this.keys()].map((name) => {
        const values = this.getAll(name);
        return [name, values.length > 1 ? values : values[0]];
      }));
    }
  }

  const parse = (text, base) => parseURL(String(text), base === undefined ? base : String(base));

  function mustParse(text, base) {
    const parts = parse(text, base);
    if (!parts) throw new TypeError(`Invalid URL: ${text}`);
    return parts;
  }

  class URL {
    #parts;
    #query;
    constructor(text, base) { this.#parts = mustParse(text, base); }
    static canParse(text, base) { return parse(text, base) !== null; }
    static parse(text, base) { return URL.canParse(text, base) ? new URL(text, base) : null; }
    static {
      for (const name of ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
        Object.defineProperty(URL.prototype, name, {
          get() { return this.#parts[name]; },
          set(value) {
            this.#parts = name === 'href' ? mustParse(value) : parseURL(this.href, undefined, name, String(value));
            this.#query?.[reset](this.search);
          },
        });
      }
    }
    get origin() { return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : 'null'; }
    get searchParams() {
      if (!this.#query) {
        this.#query = new URLSearchParams(this.search);
        this.#query[onChange]((query) => { this.#parts = parseURL(this.href, undefined, 'search', query); });
      }
      return this.#query;
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
  }

  return { URL, URLSearchParams };
};
