({ bytes, load }) => {
  function shell(value) {
    if (Array.isArray(value)) return new Array(value.length);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (!(value instanceof Error)) return {};
    return Object.defineProperties(new Error(value.message), {
      name: { value: value.name, writable: true },
      stack: { value: value.stack },
    });
  }

  function clone(value, seen) {
    if (typeof value === 'function' || typeof value === 'symbol' || value instanceof Promise) {
      throw new (load('errors').DOMException)("a function, symbol or promise can't be cloned", 'DataCloneError');
    }
    if (typeof value !== 'object' || value === null || value[bytes]) return value; // a Blob never changes
    if (seen.has(value)) return seen.get(value);
    const keep = (copy) => (seen.set(value, copy), copy);
    if (value instanceof Date) return keep(new Date(value));
    if (value instanceof RegExp) return keep(new RegExp(value));
    if (value instanceof ArrayBuffer) return keep(value.slice(0));
    if (ArrayBuffer.isView(value)) {
      return keep(new value.constructor(clone(value.buffer, seen), value.byteOffset, value.length ?? value.byteLength));
    }
    const copy = keep(shell(value));
    if (value instanceof Map) for (const [key, item] of value) copy.set(clone(key, seen), clone(item, seen));
    if (value instanceof Set) for (const item of value) copy.add(clone(item, seen));
    for (const key of Object.keys(value)) {
      const item = clone(value[key], seen);
      if (key === '__proto__') Object.defineProperty(copy, key, { value: item, writable: true, enumerable: true, configurable: true });
      else copy[key] = item;
    }
    return copy;
  }

  return { structuredClone: (value) => clone(value, new Map()) };
};
