() => {
  class DOMException extends Error {
    constructor(message, name = 'Error') {
      super(message);
      Object.defineProperty(this, 'name', { value: name });
    }
  }

  // A failed call throws an Error with one of these names, so instanceof goes by the name.
  const names = ['ToolNotFoundError', 'ArgumentError', 'HttpError', 'ToolError', 'NetworkError', 'DeniedError', 'AuthError', 'SourceError', 'LimitError', 'InterruptedError'];
  const classes = names.map((name) => {
    const named = class extends Error {
      static [Symbol.hasInstance](value) {
        return this.prototype.isPrototypeOf(value) || (this === named && value instanceof Error && value.name === name);
      }
    };
    named.prototype.name = name;
    return [name, Object.defineProperty(named, 'name', { value: name })];
  });

  return { DOMException, ...Object.fromEntries(classes) };
};
