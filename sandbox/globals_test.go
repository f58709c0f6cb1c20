package sandbox_test

import "testing"

// The results that this file expects are what the standards give for the same code.

func TestWebGlobals(t *testing.T) {
	checkResults(t, []returns{
		{
			`const u = new URL("../b?x=1", "https://a.example/p/q/"); u.searchParams.set("y", "a b"); return u.href`,
			`"https://a.example/p/b?x=1&y=a+b"`,
		},
		{
			`const u = new URL("HTTP://bücher.example:80/a b#h"); u.port = 81; u.search = "q=%E9&q=é+x"; return [u, u.origin, u.searchParams.getAll("q")[1], URL.canParse("x")]`,
			`["http://xn--bcher-kva.example:81/a%20b?q=%E9&q=%C3%A9+x#h","http://xn--bcher-kva.example:81","é x",false]`,
		},
		{
			`const u = new URL("https://a.example/?a=1"); u.searchParams.delete("a"); return u.href`,
			`"https://a.example/"`,
		},
		{
			`const q = new URLSearchParams({b: "~!*", a: 1}); q.append("a", "=&"); q.sort(); return [String(q), [...q], q.size, q.has("a", "2")]`,
			`["a=1&a=%3D%26&b=%7E%21*",[["a","1"],["a","=&"],["b","~!*"]],3,false]`,
		},
		{
			`return [btoa("hé"), atob(" aOk=\n"), atob("aGk"), new TextDecoder().decode(new TextEncoder().encode("é😀"))]`,
			`["aOk=","hé","hi","é😀"]`,
		},
		{
			`return ["€", "a"].map((s, i) => { try { (i ? atob : btoa)(s) } catch (e) { return e.name } })`,
			`["InvalidCharacterError","InvalidCharacterError"]`,
		},
		{
			`const d = new TextDecoder(), b = new TextEncoder().encode("\uFEFFa😀"); return [d.decode(b.subarray(0, 6), {stream: true}), d.decode(b.subarray(6)), new TextDecoder("utf-16le").decode(new Uint8Array([104, 0]))]`,
			`["a","😀","h"]`,
		},
		{
			`return [Buffer.from("é?>").toString("base64"), Buffer.from("w6k_Pg", "base64url").toString(), Buffer.concat([Buffer.from("ff", "hex"), Buffer.from([1])]).toString("hex")]`,
			`["w6k/Pg==","é?>","ff01"]`,
		},
		{
			`const a = {m: new Map([[1, new Set([2])]]), d: new Date(0), b: new Uint8Array([7])}; a.a = a; const c = structuredClone(a); return [c.a === c, c.m !== a.m, c.m.get(1).has(2), c.d, c.b[0]]`,
			`[true,true,true,"1970-01-01T00:00:00.000Z",7]`,
		},
		{
			`const f = new File(["é", new Uint8Array([33]), new Blob(["x"])], "a.txt", {type: "Text/Plain"}); return [f.size, f.name, f.type, await f.slice(2).text(), f instanceof Blob]`,
			`[4,"a.txt","text/plain","!x",true]`,
		},
		{
			`return [/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()), crypto.getRandomValues(new Uint32Array(8)).some(Boolean)]`,
			`[true,true]`,
		},
		{
			`return Buffer.from(await crypto.subtle.digest("SHA-1", new TextEncoder().encode("a"))).toString("hex")`,
			`"86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"`,
		},
		{
			`const out = []; queueMicrotask(() => out.push(2)); out.push(1); await null; return out`,
			`[1,2]`,
		},
	})
}

func TestLanguage(t *testing.T) {
	checkResults(t, []returns{
		{
			`async function* g() { yield 1; yield 2 } return [await Array.fromAsync(g()), await Array.fromAsync([Promise.resolve(1)], (x) => x * 2)]`,
			`[[1,2],[2]]`,
		},
		{
			`const it = {async *[Symbol.asyncIterator]() { yield* [1, 2] }}; let n = 0; for await (const x of it) n += x; return n`,
			`3`,
		},
		{
			`return [Object.groupBy([1, 2, 3], (n) => n % 2), [3, 1].toSorted((a, b) => a - b), "a-b".replaceAll("-", ""), /(?<y>\d+)/.exec("a12").groups.y, /\p{L}/u.test("é")]`,
			`[{"0":[2],"1":[1,3]},[1,3],"ab","12",true]`,
		},
		{
			`const a = Array.from({length: 500}, (_, i) => [i * 7 % 10, i]).sort((x, y) => x[0] - y[0]); return a.every((x, i) => !i || a[i - 1][0] < x[0] || a[i - 1][0] === x[0] && a[i - 1][1] < x[1])`,
			`true`,
		},
		{
			`return [[3, undefined, , 1].sort((a, b) => a - b), [10, 9].sort()]`,
			`[[1,3,null,null],[10,9]]`,
		},
		{
			`return JSON.stringify({a: [1, {}], b: undefined, c: new Date(0), d: [], e: new String("s"), f: [NaN, () => 1], g: 1e21, h: new Map()}, null, 1)`,
			`"{\n \"a\": [\n  1,\n  {}\n ],\n \"c\": \"1970-01-01T00:00:00.000Z\",\n \"d\": [],\n \"e\": \"s\",\n \"f\": [\n  null,\n  null\n ],\n \"g\": 1e+21,\n \"h\": {}\n}"`,
		},
		{
			`return [JSON.stringify({a: 1, b: {a: 2, c: 3}}, ["b", "a"]), JSON.stringify({a: 1}, (k, v) => k ? v + 1 : v), JSON.parse('{"a":[1,2],"b":3}', (k, v) => k === "b" ? undefined : v)]`,
			`["{\"b\":{\"a\":2},\"a\":1}","{\"a\":2}",{"a":[1,2]}]`,
		},
		{
			`const o = JSON.parse('{"__proto__":{"x":1}}'); return [Object.keys(o), o.x, JSON.parse('"\\ud800"').charCodeAt(0)]`,
			`[["__proto__"],null,55296]`,
		},
	})
}

func TestLocales(t *testing.T) {
	checkResults(t, []returns{
		{
			`return [1234567.5, -0.0005, 1e21, NaN, -Infinity, 12345678901234567890n].map((n) => n.toLocaleString("en-US"))`,
			`["1,234,567.5","-0.001","1,000,000,000,000,000,000,000","NaN","-∞","12,345,678,901,234,567,890"]`,
		},
		{
			`return ["de-DE", "fr-FR", "en-IN", "es", "ja", "pt-BR", "ru"].map((l) => (-1234567.891).toLocaleString(l))`,
			"[\"-1.234.567,891\",\"-1\u202f234\u202f567,891\",\"-12,34,567.891\",\"-1.234.567,891\",\"-1,234,567.891\",\"-1.234.567,891\",\"-1\u00a0234\u00a0567,891\"]",
		},
		{
			`return [["en-US", "USD"], ["en-US", "JPY"], ["en-US", "CHF"], ["de-DE", "EUR"], ["en-GB", "GBP"], ["pt-BR", "BRL"], ["en-IN", "INR"], ["en-US", "cad"]].map(([l, currency]) => new Intl.NumberFormat(l, {style: "currency", currency}).format(-1234.505))`,
			"[\"-$1,234.51\",\"-¥1,235\",\"-CHF\u00a01,234.51\",\"-1.234,51\u00a0€\",\"-£1,234.51\",\"-R$\u00a01.234,51\",\"-₹1,234.51\",\"-CA$1,234.51\"]",
		},
		{
			`return [[0.256, {style: "percent"}], [2.5, {maximumFractionDigits: 0}], [5, {minimumFractionDigits: 2, minimumIntegerDigits: 2}], [123456, {maximumSignificantDigits: 2}], [0.1, {minimumSignificantDigits: 3}], [1e4, {useGrouping: false, signDisplay: "always"}]].map(([n, o]) => n.toLocaleString("en", o))`,
			`["26%","3","05.00","120,000","0.100","+10000"]`,
		},
		{
			`return [1, 1234, 15300, 999999, 2.5e9].map(Intl.NumberFormat("en", {notation: "compact"}).format)`,
			`["1","1.2K","15K","1M","2.5B"]`,
		},
		{
			`const d = new Date(1709647629000); return ["en-US", "en-GB", "en-CA"].map((l) => [d.toLocaleString(l), d.toLocaleDateString(l), d.toLocaleTimeString(l)].join("|"))`,
			`["3/5/2024, 2:07:09 PM|3/5/2024|2:07:09 PM","05/03/2024, 14:07:09|05/03/2024|14:07:09","2024-03-05, 2:07:09 p.m.|2024-03-05|2:07:09 p.m."]`,
		},
		{
			`return ["full", "long", "medium", "short"].map((dateStyle) => new Date(0).toLocaleString("en-US", {timeZone: "America/New_York", dateStyle, timeStyle: "short"}))`,
			`["Wednesday, December 31, 1969 at 7:00 PM","December 31, 1969 at 7:00 PM","Dec 31, 1969, 7:00 PM","12/31/69, 7:00 PM"]`,
		},
		{
			`return [{month: "short", day: "numeric"}, {month: "long", year: "numeric"}, {weekday: "long"}, {weekday: "short", hour: "numeric"}, {hour: "2-digit", minute: "2-digit", hour12: false}, {timeZone: "Asia/Kolkata", timeZoneName: "short"}, {timeZone: "America/Chicago", timeZoneName: "short"}].map((o) => new Date(1709647629000).toLocaleString("en-US", o))`,
			`["Mar 5","March 2024","Tuesday","Tue 2 PM","14:07","3/5/2024, 7:37:09 PM GMT+5:30","3/5/2024, 8:07:09 AM CST"]`,
		},
		{
			`return [new Intl.DateTimeFormat("en-GB", {dateStyle: "long"}).formatToParts(0)[2], Intl.DateTimeFormat().resolvedOptions().timeZone, new Date(NaN).toLocaleDateString(), new Date(0).getHours()]`,
			`[{"type":"month","value":"January"},"UTC","Invalid Date",0]`,
		},
		{
			`return [["b", "A", "é", "a"].sort((a, b) => a.localeCompare(b)), ["v10", "v2"].sort(new Intl.Collator(undefined, {numeric: true}).compare), "ä".localeCompare("z", "sv"), "a".localeCompare("Á", "en", {sensitivity: "base"})]`,
			`[["a","A","b","é"],["v2","v10"],1,0]`,
		},
	})
}

func TestWhatIsUnsupportedThrows(t *testing.T) {
	checkFailures(t, []fails{
		{"1;\nawait fetch('https://a.example')", "TypeError", "tools", 2},
		{"require('fs')", "TypeError", "tools", 1},
		{"1;\nawait import('fs')", "TypeError", "tools", 2},
		{"1;\nnew URL('nowhere')", "TypeError", "Invalid URL", 2},
		{"(1).toLocaleString('en', {style: 'unit', unit: 'byte'})", "RangeError", "style", 1},
		{"(1).toLocaleString('en', {roundingIncrement: 5})", "RangeError", "roundingIncrement", 1},
		{"new Date().toLocaleDateString('de-DE')", "RangeError", "en-US", 1},
		{"new Date().toLocaleString('en', {timeZone: 'Mars/Base'})", "RangeError", "Mars/Base", 1},
		{"'a'.localeCompare('b', 'en', {caseFirst: 'upper'})", "RangeError", "caseFirst", 1},
		{"new Intl.ListFormat()", "TypeError", "NumberFormat", 1},
	})
}
