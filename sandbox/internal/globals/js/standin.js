() => {
  // These names are methods of a value that may be anything. Names that are common in data, such as link or values, are left out.
  const listMethods = 'at concat every filter find findIndex findLast flat flatMap forEach join map reduce reverse some sort toReversed toSorted'.split(' ');
  const textMethods = 'endsWith includes indexOf localeCompare padEnd padStart replace replaceAll slice split startsWith substring toLowerCase toUpperCase trim'.split(' ');
  const asText = ['toJSON', 'toString', 'valueOf', 'toFixed', 'toLocaleString', 'toISOString', Symbol.toPrimitive];

  // make returns the stand-in for a call's answer. In its shape, an object with the key ⟦ may be anything.
  function make(shape, call, used) {
    const label = (path) => `⟦the ${path || 'answer'} from call ${call}⟧`;
    const below = (path, key) => /^\d+$/.test(key) ? `${path}[${key}]` : path ? `${path}.${key}` : key;

    function open(path) {
      const children = new Map();
      const child = (key) => children.get(key) ?? children.set(key, open(below(path, key))).get(key);
      return new Proxy({}, {
        get(own, key) {
          if (key === 'then' || typeof key === 'symbol' && key !== Symbol.toPrimitive && key !== Symbol.iterator) return undefined;
          if (Object.hasOwn(own, key)) return own[key];
          if (asText.includes(key)) return () => (used(label(path)), label(path));
          used(label(typeof key === 'symbol' ? path : below(path, key)));
          if (key === 'length') return 1;
          if (key === Symbol.iterator || listMethods.includes(key)) return (...args) => [child('0')][key](...args);
          return textMethods.includes(key) ? (...args) => label(path)[key](...args) : child(key);
        },
        has: () => (used(label(path)), true),
        ownKeys: (own) => (used(label(path)), Reflect.ownKeys(own)),
      });
    }

    function fill(value, path) {
      if (value === null || typeof value !== 'object') return value;
      if ('⟦' in value) return open(path);
      for (const key of Object.keys(value)) value[key] = fill(value[key], below(path, key));
      return value;
    }

    if (shape === null || typeof shape !== 'object' || Array.isArray(shape)) {
      used(label(''));
      return fill(shape, '');
    }
    if ('⟦' in shape) return open('');
    return new Proxy(fill(shape, ''), {
      get(own, key) {
        if (typeof key === 'string' && key !== 'then') used(label(key === 'toJSON' ? '' : key));
        return own[key];
      },
    });
  }

  return { make };
};
