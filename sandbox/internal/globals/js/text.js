({ load, toBytes, toText }) => {
  const { view, join } = load('blob');
  const invalid = (message) => new (load('errors').DOMException)(message, 'InvalidCharacterError');

  class TextEncoder {
    get encoding() { return 'utf-8'; }
    encode(text = '') { return new Uint8Array(toBytes(String(text))); }
  }

  const labels = {
    'utf-8': 'utf-8', utf8: 'utf-8', 'utf-16': 'utf-16le', 'utf-16le': 'utf-16le', 'utf-16be': 'utf-16be',
    'windows-1252': 'windows-1252', latin1: 'windows-1252', 'iso-8859-1': 'windows-1252', ascii: 'windows-1252', 'us-ascii': 'windows-1252',
  };

  // unfinished counts the bytes at the end that begin a UTF-8 character.
  function unfinished(bytes) {
    for (let back = 1; back <= Math.min(3, bytes.length); back++) {
      const byte = bytes[bytes.length - back];
      if (byte >> 6 !== 2) return Math.clz32(~byte << 24) > back ? back : 0;
    }
    return 0;
  }

  class TextDecoder {
    #held = new Uint8Array();
    #started = false;
    constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
      this.encoding = labels[String(label).trim().toLowerCase()];
      if (!this.encoding) throw new RangeError(`the encoding ${label} isn't supported: use utf-8, utf-16le, utf-16be or windows-1252`);
      if (fatal && this.encoding.startsWith('utf-16')) throw new RangeError("fatal isn't supported for UTF-16");
      Object.assign(this, { fatal, ignoreBOM });
    }
    decode(input = new Uint8Array(), { stream = false } = {}) {
      if (!(input instanceof ArrayBuffer || ArrayBuffer.isView(input))) {
        throw new TypeError('decode takes a Uint8Array or an ArrayBuffer. For a Blob, use await blob.text()');
      }
      if (stream && this.encoding.startsWith('utf-16')) throw new RangeError("stream isn't supported for UTF-16");
      const bytes = this.#held.length ? view(join([this.#held, input])) : view(input);
      const end = bytes.length - (stream && this.encoding === 'utf-8' ? unfinished(bytes) : 0);
      this.#held = bytes.slice(end);
      const text = toText(bytes.subarray(0, end), this.encoding, this.fatal);
      if (text === null) throw new TypeError("the data isn't valid UTF-8");
      const hasBOM = !this.#started && !this.ignoreBOM && text[0] === '\uFEFF';
      this.#started = stream && (this.#started || end > 0);
      return hasBOM ? text.slice(1) : text;
    }
  }

  function btoa(text) {
    const bytes = toBytes(String(text), 'latin1');
    if (!bytes) throw invalid('btoa takes Latin-1 only. For other text, use Buffer.from(text).toString("base64")');
    return toText(bytes, 'base64');
  }

  function atob(text) {
    text = String(text).replace(/[\t\n\f\r ]/g, '');
    const padding = text.length % 4 ? 0 : text.endsWith('==') + text.endsWith('=');
    const bytes = toBytes(text.slice(0, text.length - padding), 'base64');
    if (!bytes) throw invalid('the text isn\'t base64. For base64url, use Buffer.from(text, "base64url")');
    return toText(bytes, 'latin1');
  }

  function bufferEncoding(name = 'utf8') {
    const known = { utf8: 'utf-8', 'utf-8': 'utf-8', base64: 'base64', base64url: 'base64', hex: 'hex', latin1: 'latin1', binary: 'latin1', ascii: 'latin1' };
    const encoding = known[String(name).toLowerCase()];
    if (!encoding) throw new TypeError(`the encoding ${name} isn't supported: use utf8, base64, base64url, hex or latin1`);
    return encoding;
  }

  // The part of Node's Buffer that converts between text and bytes.
  class Buffer extends Uint8Array {
    static from(data, name) {
      if (typeof data !== 'string') return new Buffer(data);
      const encoding = bufferEncoding(name);
      if (encoding === 'base64') data = data.replaceAll('-', '+').replaceAll('_', '/').replace(/[\s=]/g, '');
      const bytes = toBytes(data, encoding);
      if (!bytes) throw new TypeError(`the text isn't valid ${name}`);
      return new Buffer(bytes);
    }
    static concat(parts) { return new Buffer(join(parts)); }
    static byteLength(data, name) { return Buffer.from(data, name).length; }
    static isBuffer(value) { return value instanceof Buffer; }
    toString(name, start, end) {
      const text = toText(this.subarray(start, end), bufferEncoding(name));
      return name === 'base64url' ? text.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '') : text;
    }
  }

  return { TextEncoder, TextDecoder, atob, btoa, Buffer };
};
