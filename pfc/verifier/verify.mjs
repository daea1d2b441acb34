/*
pfc's second verifier. `make verifier` builds this file from the folder verifier/ of pfc's source.

Digest of the sources: 6bed69a498c2002e588b5478a89107ee62f9b3e1f3759062628fa046d9767d40

It includes @noble/curves 2.5.0.
The MIT License (MIT)

Copyright (c) 2022 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.

It includes @noble/hashes 2.5.0.
The MIT License (MIT)

Copyright (c) 2022 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.

It includes @noble/post-quantum 0.8.0.
The MIT License (MIT)

Copyright (c) 2024 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.
*/
// src/node/main.ts
import process from "node:process";

// src/format/faults.ts
function fault(code, message) {
  return { code, message };
}
var NoVerdict = class extends Error {
};
var Unjudgeable = class extends NoVerdict {
};

// src/terms/unicode14.ts
var UNICODE_14 = `
0-377 37A-37F 384-38A 38C 38E-3A1 3A3-52F 531-556 559-58A 58D-58F 591-5C7 5D0-5EA 5EF-5F4 600-70D 70F-74A
74D-7B1 7C0-7FA 7FD-82D 830-83E 840-85B 85E 860-86A 870-88E 890-891 898-983 985-98C 98F-990 993-9A8 9AA-9B0
9B2 9B6-9B9 9BC-9C4 9C7-9C8 9CB-9CE 9D7 9DC-9DD 9DF-9E3 9E6-9FE A01-A03 A05-A0A A0F-A10 A13-A28 A2A-A30
A32-A33 A35-A36 A38-A39 A3C A3E-A42 A47-A48 A4B-A4D A51 A59-A5C A5E A66-A76 A81-A83 A85-A8D A8F-A91 A93-AA8
AAA-AB0 AB2-AB3 AB5-AB9 ABC-AC5 AC7-AC9 ACB-ACD AD0 AE0-AE3 AE6-AF1 AF9-AFF B01-B03 B05-B0C B0F-B10 B13-B28
B2A-B30 B32-B33 B35-B39 B3C-B44 B47-B48 B4B-B4D B55-B57 B5C-B5D B5F-B63 B66-B77 B82-B83 B85-B8A B8E-B90
B92-B95 B99-B9A B9C B9E-B9F BA3-BA4 BA8-BAA BAE-BB9 BBE-BC2 BC6-BC8 BCA-BCD BD0 BD7 BE6-BFA C00-C0C C0E-C10
C12-C28 C2A-C39 C3C-C44 C46-C48 C4A-C4D C55-C56 C58-C5A C5D C60-C63 C66-C6F C77-C8C C8E-C90 C92-CA8 CAA-CB3
CB5-CB9 CBC-CC4 CC6-CC8 CCA-CCD CD5-CD6 CDD-CDE CE0-CE3 CE6-CEF CF1-CF2 D00-D0C D0E-D10 D12-D44 D46-D48
D4A-D4F D54-D63 D66-D7F D81-D83 D85-D96 D9A-DB1 DB3-DBB DBD DC0-DC6 DCA DCF-DD4 DD6 DD8-DDF DE6-DEF DF2-DF4
E01-E3A E3F-E5B E81-E82 E84 E86-E8A E8C-EA3 EA5 EA7-EBD EC0-EC4 EC6 EC8-ECD ED0-ED9 EDC-EDF F00-F47 F49-F6C
F71-F97 F99-FBC FBE-FCC FCE-FDA 1000-10C5 10C7 10CD 10D0-1248 124A-124D 1250-1256 1258 125A-125D 1260-1288
128A-128D 1290-12B0 12B2-12B5 12B8-12BE 12C0 12C2-12C5 12C8-12D6 12D8-1310 1312-1315 1318-135A 135D-137C
1380-1399 13A0-13F5 13F8-13FD 1400-169C 16A0-16F8 1700-1715 171F-1736 1740-1753 1760-176C 176E-1770 1772-1773
1780-17DD 17E0-17E9 17F0-17F9 1800-1819 1820-1878 1880-18AA 18B0-18F5 1900-191E 1920-192B 1930-193B 1940
1944-196D 1970-1974 1980-19AB 19B0-19C9 19D0-19DA 19DE-1A1B 1A1E-1A5E 1A60-1A7C 1A7F-1A89 1A90-1A99 1AA0-1AAD
1AB0-1ACE 1B00-1B4C 1B50-1B7E 1B80-1BF3 1BFC-1C37 1C3B-1C49 1C4D-1C88 1C90-1CBA 1CBD-1CC7 1CD0-1CFA 1D00-1F15
1F18-1F1D 1F20-1F45 1F48-1F4D 1F50-1F57 1F59 1F5B 1F5D 1F5F-1F7D 1F80-1FB4 1FB6-1FC4 1FC6-1FD3 1FD6-1FDB
1FDD-1FEF 1FF2-1FF4 1FF6-1FFE 2000-2064 2066-2071 2074-208E 2090-209C 20A0-20C0 20D0-20F0 2100-218B 2190-2426
2440-244A 2460-2B73 2B76-2B95 2B97-2CF3 2CF9-2D25 2D27 2D2D 2D30-2D67 2D6F-2D70 2D7F-2D96 2DA0-2DA6 2DA8-2DAE
2DB0-2DB6 2DB8-2DBE 2DC0-2DC6 2DC8-2DCE 2DD0-2DD6 2DD8-2DDE 2DE0-2E5D 2E80-2E99 2E9B-2EF3 2F00-2FD5 2FF0-2FFB
3000-303F 3041-3096 3099-30FF 3105-312F 3131-318E 3190-31E3 31F0-321E 3220-A48C A490-A4C6 A4D0-A62B A640-A6F7
A700-A7CA A7D0-A7D1 A7D3 A7D5-A7D9 A7F2-A82C A830-A839 A840-A877 A880-A8C5 A8CE-A8D9 A8E0-A953 A95F-A97C
A980-A9CD A9CF-A9D9 A9DE-A9FE AA00-AA36 AA40-AA4D AA50-AA59 AA5C-AAC2 AADB-AAF6 AB01-AB06 AB09-AB0E AB11-AB16
AB20-AB26 AB28-AB2E AB30-AB6B AB70-ABED ABF0-ABF9 AC00-D7A3 D7B0-D7C6 D7CB-D7FB D800-FA6D FA70-FAD9 FB00-FB06
FB13-FB17 FB1D-FB36 FB38-FB3C FB3E FB40-FB41 FB43-FB44 FB46-FBC2 FBD3-FD8F FD92-FDC7 FDCF FDF0-FE19 FE20-FE52
FE54-FE66 FE68-FE6B FE70-FE74 FE76-FEFC FEFF FF01-FFBE FFC2-FFC7 FFCA-FFCF FFD2-FFD7 FFDA-FFDC FFE0-FFE6
FFE8-FFEE FFF9-FFFD 10000-1000B 1000D-10026 10028-1003A 1003C-1003D 1003F-1004D 10050-1005D 10080-100FA
10100-10102 10107-10133 10137-1018E 10190-1019C 101A0 101D0-101FD 10280-1029C 102A0-102D0 102E0-102FB
10300-10323 1032D-1034A 10350-1037A 10380-1039D 1039F-103C3 103C8-103D5 10400-1049D 104A0-104A9 104B0-104D3
104D8-104FB 10500-10527 10530-10563 1056F-1057A 1057C-1058A 1058C-10592 10594-10595 10597-105A1 105A3-105B1
105B3-105B9 105BB-105BC 10600-10736 10740-10755 10760-10767 10780-10785 10787-107B0 107B2-107BA 10800-10805
10808 1080A-10835 10837-10838 1083C 1083F-10855 10857-1089E 108A7-108AF 108E0-108F2 108F4-108F5 108FB-1091B
1091F-10939 1093F 10980-109B7 109BC-109CF 109D2-10A03 10A05-10A06 10A0C-10A13 10A15-10A17 10A19-10A35
10A38-10A3A 10A3F-10A48 10A50-10A58 10A60-10A9F 10AC0-10AE6 10AEB-10AF6 10B00-10B35 10B39-10B55 10B58-10B72
10B78-10B91 10B99-10B9C 10BA9-10BAF 10C00-10C48 10C80-10CB2 10CC0-10CF2 10CFA-10D27 10D30-10D39 10E60-10E7E
10E80-10EA9 10EAB-10EAD 10EB0-10EB1 10F00-10F27 10F30-10F59 10F70-10F89 10FB0-10FCB 10FE0-10FF6 11000-1104D
11052-11075 1107F-110C2 110CD 110D0-110E8 110F0-110F9 11100-11134 11136-11147 11150-11176 11180-111DF
111E1-111F4 11200-11211 11213-1123E 11280-11286 11288 1128A-1128D 1128F-1129D 1129F-112A9 112B0-112EA
112F0-112F9 11300-11303 11305-1130C 1130F-11310 11313-11328 1132A-11330 11332-11333 11335-11339 1133B-11344
11347-11348 1134B-1134D 11350 11357 1135D-11363 11366-1136C 11370-11374 11400-1145B 1145D-11461 11480-114C7
114D0-114D9 11580-115B5 115B8-115DD 11600-11644 11650-11659 11660-1166C 11680-116B9 116C0-116C9 11700-1171A
1171D-1172B 11730-11746 11800-1183B 118A0-118F2 118FF-11906 11909 1190C-11913 11915-11916 11918-11935
11937-11938 1193B-11946 11950-11959 119A0-119A7 119AA-119D7 119DA-119E4 11A00-11A47 11A50-11AA2 11AB0-11AF8
11C00-11C08 11C0A-11C36 11C38-11C45 11C50-11C6C 11C70-11C8F 11C92-11CA7 11CA9-11CB6 11D00-11D06 11D08-11D09
11D0B-11D36 11D3A 11D3C-11D3D 11D3F-11D47 11D50-11D59 11D60-11D65 11D67-11D68 11D6A-11D8E 11D90-11D91
11D93-11D98 11DA0-11DA9 11EE0-11EF8 11FB0 11FC0-11FF1 11FFF-12399 12400-1246E 12470-12474 12480-12543
12F90-12FF2 13000-1342E 13430-13438 14400-14646 16800-16A38 16A40-16A5E 16A60-16A69 16A6E-16ABE 16AC0-16AC9
16AD0-16AED 16AF0-16AF5 16B00-16B45 16B50-16B59 16B5B-16B61 16B63-16B77 16B7D-16B8F 16E40-16E9A 16F00-16F4A
16F4F-16F87 16F8F-16F9F 16FE0-16FE4 16FF0-16FF1 17000-187F7 18800-18CD5 18D00-18D08 1AFF0-1AFF3 1AFF5-1AFFB
1AFFD-1AFFE 1B000-1B122 1B150-1B152 1B164-1B167 1B170-1B2FB 1BC00-1BC6A 1BC70-1BC7C 1BC80-1BC88 1BC90-1BC99
1BC9C-1BCA3 1CF00-1CF2D 1CF30-1CF46 1CF50-1CFC3 1D000-1D0F5 1D100-1D126 1D129-1D1EA 1D200-1D245 1D2E0-1D2F3
1D300-1D356 1D360-1D378 1D400-1D454 1D456-1D49C 1D49E-1D49F 1D4A2 1D4A5-1D4A6 1D4A9-1D4AC 1D4AE-1D4B9 1D4BB
1D4BD-1D4C3 1D4C5-1D505 1D507-1D50A 1D50D-1D514 1D516-1D51C 1D51E-1D539 1D53B-1D53E 1D540-1D544 1D546
1D54A-1D550 1D552-1D6A5 1D6A8-1D7CB 1D7CE-1DA8B 1DA9B-1DA9F 1DAA1-1DAAF 1DF00-1DF1E 1E000-1E006 1E008-1E018
1E01B-1E021 1E023-1E024 1E026-1E02A 1E100-1E12C 1E130-1E13D 1E140-1E149 1E14E-1E14F 1E290-1E2AE 1E2C0-1E2F9
1E2FF 1E7E0-1E7E6 1E7E8-1E7EB 1E7ED-1E7EE 1E7F0-1E7FE 1E800-1E8C4 1E8C7-1E8D6 1E900-1E94B 1E950-1E959
1E95E-1E95F 1EC71-1ECB4 1ED01-1ED3D 1EE00-1EE03 1EE05-1EE1F 1EE21-1EE22 1EE24 1EE27 1EE29-1EE32 1EE34-1EE37
1EE39 1EE3B 1EE42 1EE47 1EE49 1EE4B 1EE4D-1EE4F 1EE51-1EE52 1EE54 1EE57 1EE59 1EE5B 1EE5D 1EE5F 1EE61-1EE62
1EE64 1EE67-1EE6A 1EE6C-1EE72 1EE74-1EE77 1EE79-1EE7C 1EE7E 1EE80-1EE89 1EE8B-1EE9B 1EEA1-1EEA3 1EEA5-1EEA9
1EEAB-1EEBB 1EEF0-1EEF1 1F000-1F02B 1F030-1F093 1F0A0-1F0AE 1F0B1-1F0BF 1F0C1-1F0CF 1F0D1-1F0F5 1F100-1F1AD
1F1E6-1F202 1F210-1F23B 1F240-1F248 1F250-1F251 1F260-1F265 1F300-1F6D7 1F6DD-1F6EC 1F6F0-1F6FC 1F700-1F773
1F780-1F7D8 1F7E0-1F7EB 1F7F0 1F800-1F80B 1F810-1F847 1F850-1F859 1F860-1F887 1F890-1F8AD 1F8B0-1F8B1
1F900-1FA53 1FA60-1FA6D 1FA70-1FA74 1FA78-1FA7C 1FA80-1FA86 1FA90-1FAAC 1FAB0-1FABA 1FAC0-1FAC5 1FAD0-1FAD9
1FAE0-1FAE7 1FAF0-1FAF6 1FB00-1FB92 1FB94-1FBCA 1FBF0-1FBF9 20000-2A6DF 2A700-2B738 2B740-2B81D 2B820-2CEA1
2CEB0-2EBE0 2F800-2FA1D 30000-3134A E0001 E0020-E007F E0100-E01EF F0000-FFFFD 100000-10FFFD
`;

// src/terms/characters.ts
var codePoints = (list2) => list2.replace(/[0-9A-F]+/g, "\\u{$&}").replace(/\s/g, "");
var WHITE_SPACE = codePoints("9-D 1C-20 85 A0 1680 2000-200A 2028-2029 202F 205F 3000");
var CONTROL = codePoints("0-1F 7F-9F D800-DFFF");
var INVISIBLE = codePoints(`AD 600-605 61C 6DD 70F 890-891 8E2 180E 200B-200F 202A-202E 2060-2064 2066-206F FEFF
  FFF9-FFFB 110BD 110CD 13430-13438 1BCA0-1BCA3 1D173-1D17A E0001 E0020-E007F`);
var OTHER_UNPRINTABLE = codePoints(`A0 1680 2000-200A 2028-2029 202F 205F 3000
  E000-F8FF FDD0-FDEF FFFE-FFFF F0000-10FFFF`);
var whiteSpace = new RegExp(`[${WHITE_SPACE}]`, "u");
var control = new RegExp(`[${CONTROL}]`, "u");
var invisible = new RegExp(`[${INVISIBLE}]`, "gu");
var unprintable = new RegExp(`[${CONTROL}${INVISIBLE}${OTHER_UNPRINTABLE}]`, "u");
var newer = new RegExp(`[^${codePoints(UNICODE_14)}]`, "u");
var hasWhiteSpace = (text2) => whiteSpace.test(text2);
var hasControl = (text2) => control.test(text2);
var isPrintable = (text2) => !unprintable.test(text2);
var isOld = (text2) => !newer.test(text2);
var withoutInvisible = (text2) => text2.replace(invisible, "");
function trimStart(text2, drops = hasWhiteSpace) {
  let start = 0;
  while (start < text2.length && drops(text2.charAt(start))) start++;
  return text2.slice(start);
}
function trimEnd(text2, drops = hasWhiteSpace) {
  let end = text2.length;
  while (end > 0 && drops(text2.charAt(end - 1))) end--;
  return text2.slice(0, end);
}
var trim = (text2, drops = hasWhiteSpace) => trimEnd(trimStart(text2, drops), drops);
var foldCase = (text2) => text2.normalize("NFKC").toUpperCase().toLowerCase().toUpperCase();

// src/verdict/words.ts
var IGNORABLE = /\p{Default_Ignorable_Code_Point}/u;
function visible(text2) {
  const spell = (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`;
  return text2.replace(
    /[^ -~]/gu,
    (char) => isPrintable(char) && !IGNORABLE.test(char) ? char : spell(char)
  );
}
var counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// node_modules/@noble/hashes/utils.js
function isBytes(a) {
  return a instanceof Uint8Array || ArrayBuffer.isView(a) && a.constructor.name === "Uint8Array" && "BYTES_PER_ELEMENT" in a && a.BYTES_PER_ELEMENT === 1;
}
var atitle = (title) => title ? `"${title}" ` : "";
function anumber(n, title = "") {
  if (typeof n !== "number")
    throw new TypeError(atitle(title) + "expected number, got " + typeof n);
  if (!Number.isSafeInteger(n) || n < 0)
    throw new RangeError(atitle(title) + "expected integer >= 0, got " + n);
  return n;
}
function _checkOutputLength(length, title = "outputLen") {
  anumber(length, title);
  if (length >= 2 ** 29)
    throw new RangeError(atitle(title) + "expected fewer than 2^29 bytes");
  return length;
}
function abool(value2, title = "") {
  if (typeof value2 !== "boolean")
    throw new TypeError(atitle(title) + "expected boolean, got type=" + typeof value2);
  return value2;
}
function abytes(value2, length, title = "") {
  if (isBytes(value2) && (length === void 0 || value2.length === length))
    return value2;
  if (length !== void 0)
    anumber(length, "length");
  const bytes = isBytes(value2);
  const ofLen = length !== void 0 ? ` of length ${length}` : "";
  const got = bytes ? `length=${value2.length}` : `type=${typeof value2}`;
  const message = atitle(title) + "expected Uint8Array" + ofLen + ", got " + got;
  if (!bytes)
    throw new TypeError(message);
  throw new RangeError(message);
}
function ahash(h) {
  if (typeof h !== "function" || typeof h.create !== "function")
    throw new TypeError("expected hash wrapped by utils.createHasher");
  if (Object.prototype.hasOwnProperty.call(h, "tupleMode") && h.tupleMode)
    throw new TypeError("expected a byte-stream hash");
  anumber(h.outputLen);
  anumber(h.blockLen);
  if (h.outputLen < 1 || h.blockLen < 1)
    throw new Error("hash blockLen / outputLen must be >= 1");
}
function aexists(instance, checkFinished = true) {
  if (checkFinished !== true && checkFinished !== false)
    throw new TypeError('"checkFinished" expected boolean, got type=' + typeof checkFinished);
  if (instance.destroyed)
    throw new Error("hash was destroyed");
  if (checkFinished && instance.finished)
    throw new Error("digest() was already called");
}
function aoutput(out, instance) {
  abytes(out, void 0, "output");
  const min = instance.outputLen;
  if (!(out.length >= min)) {
    throw new RangeError('"output" expected length >= ' + min);
  }
}
function _i32(arr) {
  return new Int32Array(arr.buffer, arr.byteOffset, Math.floor(arr.byteLength / 4));
}
function clean(...arrays) {
  for (let i = 0; i < arrays.length; i++) {
    arrays[i].fill(0);
  }
}
function createView(arr) {
  return new DataView(arr.buffer, arr.byteOffset, arr.byteLength);
}
var isLE = /* @__PURE__ */ (() => new Uint8Array(new Uint32Array([287454020]).buffer)[0] === 68)();
function byteSwap(word) {
  return word << 24 & 4278190080 | word << 8 & 16711680 | word >>> 8 & 65280 | word >>> 24 & 255;
}
function byteSwap32(arr) {
  for (let i = 0; i < arr.length; i++) {
    arr[i] = byteSwap(arr[i]);
  }
  return arr;
}
var swap32IfBE = isLE ? (u) => u : byteSwap32;
var hasHexBuiltin = /* @__PURE__ */ (() => (
  // @ts-ignore
  typeof Uint8Array.from([]).toHex === "function" && typeof Uint8Array.fromHex === "function"
))();
var hexes = /* @__PURE__ */ Array.from({ length: 256 }, (_, i) => i.toString(16).padStart(2, "0"));
function bytesToHex(bytes) {
  abytes(bytes);
  if (hasHexBuiltin)
    return bytes.toHex();
  const batch = [];
  let hex2 = "";
  for (const byte of bytes) {
    batch.push(hexes[byte]);
    if (batch.length === 4096) {
      hex2 += batch.join("");
      batch.length = 0;
    }
  }
  return hex2 + batch.join("");
}
function asciiToBase16(ch) {
  return ch >= 48 && ch <= 57 ? ch - 48 : ch >= 65 && ch <= 70 ? ch - (65 - 10) : ch >= 97 && ch <= 102 ? ch - (97 - 10) : void 0;
}
function hexToBytes(hex2) {
  if (typeof hex2 !== "string")
    throw new TypeError("hex string expected, got " + typeof hex2);
  if (hasHexBuiltin) {
    try {
      return Uint8Array.fromHex(hex2);
    } catch (error) {
      if (error instanceof SyntaxError)
        throw new RangeError(error.message);
      throw error;
    }
  }
  const hl = hex2.length;
  const al = hl / 2;
  if (hl % 2)
    throw new RangeError("hex string expected, got unpadded hex of length " + hl);
  const array = new Uint8Array(al);
  for (let ai = 0, hi = 0; ai < al; ai++, hi += 2) {
    const n1 = asciiToBase16(hex2.charCodeAt(hi));
    const n2 = asciiToBase16(hex2.charCodeAt(hi + 1));
    if (n1 === void 0 || n2 === void 0) {
      const char = hex2[hi] + hex2[hi + 1];
      throw new RangeError('hex string expected, got non-hex character "' + char + '" at index ' + hi);
    }
    array[ai] = n1 * 16 + n2;
  }
  return array;
}
function concatBytes(...arrays) {
  let sum2 = 0;
  for (let i = 0; i < arrays.length; i++) {
    const a = arrays[i];
    abytes(a);
    sum2 += a.length;
  }
  const res = new Uint8Array(sum2);
  for (let i = 0, pad = 0; i < arrays.length; i++) {
    const a = arrays[i];
    res.set(a, pad);
    pad += a.length;
  }
  return res;
}
function _hashOnce(hash2, message) {
  try {
    _checkOutputLength(hash2.outputLen);
    return hash2.update(message).digest();
  } catch (error) {
    hash2.destroy();
    throw error;
  }
}
function _digestOutput(hash2) {
  let out;
  try {
    out = new Uint8Array(_checkOutputLength(hash2.outputLen));
    hash2.digestInto(out);
    return out;
  } catch (error) {
    if (out)
      clean(out);
    hash2.destroy();
    throw error;
  }
}
function _wrapShortHash(stateful, maxLen, direct, onlyDefaultOpts = false) {
  const U8_PROTOTYPE = Uint8Array.prototype;
  const GET_PROTOTYPE = Object.getPrototypeOf;
  const IS_VIEW = ArrayBuffer.isView;
  const HAS_OWN = Object.prototype.hasOwnProperty;
  const GET_TAG = Object.getOwnPropertyDescriptor(GET_PROTOTYPE(U8_PROTOTYPE), Symbol.toStringTag).get;
  const oneShot = (msg, opts) => (
    // These intrinsic checks cannot invoke input-controlled code: Proxies fail isView before
    // getPrototypeOf, while subclasses, Buffer, cross-realm views, and forged metadata stay on the
    // stateful path. Passing all checks guarantees a plain Uint8Array, so abytes(msg) is skipped.
    onlyDefaultOpts && opts !== void 0 || !IS_VIEW(msg) || GET_PROTOTYPE(msg) !== U8_PROTOTYPE || GET_TAG.call(msg) !== "Uint8Array" || HAS_OWN.call(msg, "length") || HAS_OWN.call(msg, "buffer") || HAS_OWN.call(msg, "byteOffset") || HAS_OWN.call(msg, "byteLength") || msg.length > maxLen ? stateful(msg, opts) : direct(msg, msg.length)
  );
  return Object.freeze(Object.assign(oneShot, stateful));
}
function _initHasher(hashC, hashCons, info) {
  const tmp = hashCons(void 0);
  hashC.outputLen = tmp.outputLen;
  hashC.blockLen = tmp.blockLen;
  hashC.canXOF = tmp.canXOF;
  hashC.create = (opts) => hashCons(opts);
  if (info)
    Object.assign(hashC, info);
  return Object.freeze(hashC);
}
function _createHasher(hashCons, info) {
  const hashC = (msg, opts) => {
    const h = hashCons(opts);
    try {
      return h.update(msg).digest();
    } catch (error) {
      h.destroy();
      throw error;
    }
  };
  return _initHasher(hashC, hashCons, info);
}
function randomBytes(bytesLength = 32) {
  anumber(bytesLength, "bytesLength");
  const cr = typeof globalThis === "object" ? globalThis.crypto : null;
  if (typeof cr?.getRandomValues !== "function")
    throw new Error("crypto.getRandomValues must be defined");
  if (bytesLength > 65536)
    throw new RangeError(`"bytesLength" expected <= 65536, got ${bytesLength}`);
  return cr.getRandomValues(new Uint8Array(bytesLength));
}
var oidNist = (suffix) => ({
  // Current NIST hashAlgs suffixes used here fit in one DER subidentifier octet.
  // Larger suffix values would need base-128 OID encoding and a different length byte.
  oid: Uint8Array.from([6, 9, 96, 134, 72, 1, 101, 3, 4, 2, suffix])
});

// node_modules/@noble/curves/utils.js
function aarray(item, title, inner = () => {
}) {
  if (!Array.isArray(item))
    throw new TypeError(`"${title}" expected array, got type=${typeof item}`);
  for (let i = 0; i < item.length; i++)
    inner(item[i], `${title}[${i}]`);
  return item;
}
var abytes2 = (value2, length, title) => abytes(value2, length, title);
var anumber2 = anumber;
function astring(value2, title = "") {
  if (typeof value2 !== "string") {
    const prefix = title && `"${title}" `;
    throw new TypeError(prefix + "expected string, got type=" + typeof value2);
  }
  return value2;
}
function aobject(value2, title = "object") {
  if (value2 === null || typeof value2 !== "object" || Array.isArray(value2) || ArrayBuffer.isView(value2) || Object.prototype.toString.call(value2) !== "[object Object]")
    throw new TypeError(title === "object" ? "expected valid options object" : `"${title}" expected object, got type=${typeof value2}`);
  return value2;
}
var hasOwn = (o, k) => Object.prototype.hasOwnProperty.call(o, k);
function _getOwnOption(options, key) {
  const o = options;
  if (hasOwn(o, key))
    return options[key];
  if (!(key in o))
    return void 0;
  for (let p = Object.getPrototypeOf(o); p !== null; p = Object.getPrototypeOf(p)) {
    if (!hasOwn(p, key))
      continue;
    if (p === Object.prototype)
      return void 0;
    throw new TypeError(`param "${String(key)}" is invalid: expected own property`);
  }
  return void 0;
}
function afunction(value2, title) {
  if (typeof value2 !== "function")
    throw new TypeError(`"${title}" is invalid: expected function, got ${typeof value2}`);
  return value2;
}
var bytesToHex2 = bytesToHex;
var concatBytes2 = (...arrays) => concatBytes(...arrays);
var hexToBytes2 = (hex2) => hexToBytes(hex2);
var isBytes2 = isBytes;
var randomBytes2 = (bytesLength) => randomBytes(bytesLength);
var _0n = /* @__PURE__ */ BigInt(0);
var _1n = /* @__PURE__ */ BigInt(1);
var atitle2 = (title) => title ? `"${title}" ` : "";
function abool2(value2, title = "") {
  if (typeof value2 !== "boolean")
    throw new TypeError(atitle2(title) + "expected boolean, got type=" + typeof value2);
  return value2;
}
function abignumber(n) {
  if (typeof n === "bigint") {
    if (!isPosBig(n))
      throw new RangeError("positive bigint expected, got " + n);
  } else
    anumber2(n);
  return n;
}
function asafenumber(value2, title = "") {
  if (typeof value2 !== "number") {
    const prefix = title && `"${title}" `;
    throw new TypeError(prefix + "expected number, got type=" + typeof value2);
  }
  if (!Number.isSafeInteger(value2)) {
    const prefix = title && `"${title}" `;
    throw new RangeError(prefix + "expected safe integer, got " + value2);
  }
}
function numberToHexUnpadded(num) {
  const hex2 = abignumber(num).toString(16);
  return hex2.length & 1 ? "0" + hex2 : hex2;
}
function hexToNumber(hex2) {
  if (typeof hex2 !== "string")
    throw new TypeError("hex string expected, got " + typeof hex2);
  return hex2 === "" ? _0n : BigInt("0x" + hex2);
}
function bytesToNumberBE(bytes) {
  return hexToNumber(bytesToHex(bytes));
}
function bytesToNumberLE(bytes) {
  return hexToNumber(bytesToHex(copyBytes(abytes(bytes)).reverse()));
}
function numberToBytesBE(n, len) {
  anumber(len);
  if (len === 0)
    throw new Error("zero output length is invalid");
  n = abignumber(n);
  const expectedLen = len * 2;
  const hex2 = n.toString(16);
  if (hex2.length > expectedLen)
    throw new RangeError("number is too large");
  return hexToBytes(hex2.padStart(expectedLen, "0"));
}
function numberToBytesLE(n, len) {
  return numberToBytesBE(n, len).reverse();
}
function equalBytes(a, b) {
  a = abytes2(a);
  b = abytes2(b);
  if (a.length !== b.length)
    return false;
  let diff = 0;
  for (let i = 0; i < a.length; i++)
    diff |= a[i] ^ b[i];
  return diff === 0;
}
function copyBytes(bytes) {
  return Uint8Array.from(abytes2(bytes));
}
function isPosBig(n) {
  return typeof n === "bigint" && _0n <= n;
}
function inRange(n, min, max) {
  return isPosBig(n) && isPosBig(min) && isPosBig(max) && min <= n && n < max;
}
function aInRange(title, n, min, max) {
  if (!inRange(n, min, max))
    throw new RangeError("expected valid " + title + ": " + min + " <= n < " + max + ", got " + n);
}
function bitLen(n) {
  if (n < _0n)
    throw new Error("expected non-negative bigint, got " + n);
  return n === _0n ? 0 : n.toString(2).length;
}
var bitMask = (n) => {
  anumber2(n, "n");
  return (_1n << BigInt(n)) - _1n;
};
function createHmacDrbg(hashLen, qByteLen, hmacFn) {
  anumber(hashLen, "hashLen");
  anumber(qByteLen, "qByteLen");
  if (typeof hmacFn !== "function")
    throw new TypeError("hmacFn must be a function");
  const u8n = (len) => new Uint8Array(len);
  const NULL = Uint8Array.of();
  const byte0 = Uint8Array.of(0);
  const byte1 = Uint8Array.of(1);
  const _maxDrbgIters = 1e3;
  let v = u8n(hashLen);
  let k = u8n(hashLen);
  let i = 0;
  const reset = () => {
    v.fill(1);
    k.fill(0);
    i = 0;
  };
  const h = (...msgs) => hmacFn(k, concatBytes2(v, ...msgs));
  const reseed = (seed = NULL) => {
    k = h(byte0, seed);
    v = h();
    if (seed.length === 0)
      return;
    k = h(byte1, seed);
    v = h();
  };
  const gen = () => {
    if (i++ >= _maxDrbgIters)
      throw new Error("drbg: tried max amount of iterations");
    let len = 0;
    const out = [];
    while (len < qByteLen) {
      v = h();
      const sl = v.slice();
      out.push(sl);
      len += v.length;
    }
    return concatBytes2(...out);
  };
  const genUntil = (seed, pred) => {
    reset();
    reseed(seed);
    let res = void 0;
    while ((res = pred(gen())) === void 0)
      reseed();
    reset();
    return res;
  };
  return genUntil;
}
function validateObject(object, fields = {}, optFields = {}, title = "object") {
  aobject(object, title);
  aobject(fields, "fields");
  aobject(optFields, "optFields");
  function checkField(fieldName, expectedType, isOpt) {
    const label = title === "object" ? `param "${String(fieldName)}"` : `"${title}.${String(fieldName)}"`;
    let val;
    if (!isOpt && expectedType === "function") {
      val = object[fieldName];
    } else {
      try {
        val = _getOwnOption(object, fieldName);
      } catch {
        throw new TypeError(`${label} is invalid: expected own property`);
      }
    }
    if (isOpt && val === void 0)
      return;
    const current = typeof val;
    if (current !== expectedType || val === null)
      throw new TypeError(`${label} is invalid: expected ${expectedType}, got ${current}`);
  }
  const iter = (f, isOpt) => Object.entries(f).forEach(([k, v]) => checkField(k, v, isOpt));
  iter(fields, false);
  iter(optFields, true);
}

// src/crypto/bytes.ts
var encoder = new TextEncoder();
function utf8(text2) {
  return encoder.encode(text2);
}
function toHex(bytes) {
  return bytesToHex(bytes);
}
function fromHex(text2, length) {
  const fits2 = length === void 0 ? text2.length % 2 === 0 : text2.length === 2 * length;
  return fits2 && /^[0-9a-f]*$/.test(text2) ? hexToBytes(text2) : null;
}
function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
function fromBase64(text2) {
  if (text2.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(text2)) return null;
  const binary = atob(text2);
  return btoa(binary) === text2 ? Uint8Array.from(binary, (char) => char.charCodeAt(0)) : null;
}
function uint64(value2, order) {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, value2, order === "little");
  return bytes;
}

// src/json/value.ts
var ExactNumber = class {
  text;
  constructor(text2) {
    this.text = text2;
  }
};
function isObject(value2) {
  return typeof value2 === "object" && value2 !== null && !Array.isArray(value2) && !(value2 instanceof ExactNumber);
}
function without(object, ...keys) {
  const copy = /* @__PURE__ */ Object.create(null);
  for (const [key, value2] of Object.entries(object)) {
    if (!keys.includes(key)) copy[key] = value2;
  }
  return copy;
}

// src/json/shape.ts
var text = (value2) => typeof value2 === "string";
var number = (value2) => typeof value2 === "number";
var boolean = (value2) => typeof value2 === "boolean";
var anything = (value2) => value2 !== void 0;
function where(shape, holds) {
  return (value2) => shape(value2) && holds(value2);
}
function oneOf(...choices) {
  return (value2) => choices.includes(value2);
}
function whole(least = -Infinity, most = Infinity) {
  return where(number, (value2) => Number.isSafeInteger(value2) && least <= value2 && value2 <= most);
}
function sized(least, most) {
  return where(
    text,
    (value2) => value2.length >= least && value2.length <= 2 * most && [...value2].length <= most
  );
}
function hex(digits) {
  return where(text, (value2) => value2.length === digits && /^[0-9a-f]*$/.test(value2));
}
function list(item, least = 0, most = Infinity) {
  return (value2) => Array.isArray(value2) && least <= value2.length && value2.length <= most && value2.every((each) => item(each));
}
function open(required2, optional) {
  const needed = Object.entries(required2);
  const allowed = Object.entries(optional ?? {});
  return (value2) => isObject(value2) && needed.every(([key, shape]) => shape(value2[key])) && allowed.every(([key, shape]) => value2[key] === void 0 || shape(value2[key]));
}
function closed(required2, optional) {
  const known = new Set(Object.keys({ ...required2, ...optional }));
  return where(open(required2, optional), (value2) => Object.keys(value2).every((key) => known.has(key)));
}

// node_modules/@noble/hashes/_u64.js
var fromNumH = (n) => n / 2 ** 32 | 0;
var fromNumL = (n) => n >>> 0;
function setU64FromNum(view, byteOffset, n, isLE2) {
  const h = fromNumH(n);
  const l = fromNumL(n);
  view.setUint32(byteOffset, isLE2 ? l : h, isLE2);
  view.setUint32(byteOffset + 4, isLE2 ? h : l, isLE2);
}

// node_modules/@noble/hashes/_md.js
var HashMD = class {
  blockLen;
  outputLen;
  canXOF = false;
  padOffset;
  isLE;
  // For partial updates less than block size
  buffer;
  view;
  finished = false;
  length = 0;
  pos = 0;
  destroyed = false;
  constructor(blockLen, outputLen, padOffset, isLE2) {
    anumber(blockLen, "blockLen");
    anumber(outputLen, "outputLen");
    anumber(padOffset, "padOffset");
    abool(isLE2, "isLE");
    this.blockLen = blockLen;
    this.outputLen = outputLen;
    this.padOffset = padOffset;
    this.isLE = isLE2;
    this.buffer = new Uint8Array(blockLen);
    this.view = createView(this.buffer);
  }
  update(data) {
    aexists(this);
    abytes(data);
    const { view, buffer, blockLen } = this;
    const len = data.length;
    let processed = false;
    for (let pos = 0; pos < len; ) {
      const take = Math.min(blockLen - this.pos, len - pos);
      if (take === blockLen) {
        if (len - pos < 2 * blockLen && data.byteLength - pos >= blockLen) {
          buffer.set(len === blockLen ? data : data.subarray(pos, pos + blockLen));
          this.process(view, 0);
          buffer.fill(0);
          pos += blockLen;
          processed = true;
          continue;
        }
        const dataView = createView(data);
        for (; blockLen <= len - pos; pos += blockLen)
          this.process(dataView, pos);
        processed = true;
        continue;
      }
      buffer.set(pos === 0 && take === len ? data : data.subarray(pos, pos + take), this.pos);
      this.pos += take;
      pos += take;
      if (this.pos === blockLen) {
        this.process(view, 0);
        this.pos = 0;
        processed = true;
      }
    }
    this.length += data.length;
    if (processed)
      this.roundClean();
    return this;
  }
  digestInto(out) {
    aexists(this);
    aoutput(out, this);
    this.finished = true;
    const { buffer, view, blockLen, isLE: isLE2 } = this;
    let { pos } = this;
    buffer[pos++] = 128;
    buffer.fill(0, pos);
    if (this.padOffset > blockLen - pos) {
      this.process(view, 0);
      buffer.fill(0);
    }
    setU64FromNum(view, blockLen - 8, this.length * 8, isLE2);
    this.process(view, 0);
    this.roundClean();
    const len = this.outputLen;
    const outLen = len / 4;
    const state = this.get();
    if (len % 4 || outLen > state.length)
      throw new Error("invalid outputLen");
    for (let i = 0, p = 0; i < outLen; i++, p += 4) {
      const w = state[i];
      if (isLE2) {
        out[p] = w;
        out[p + 1] = w >>> 8;
        out[p + 2] = w >>> 16;
        out[p + 3] = w >>> 24;
      } else {
        out[p] = w >>> 24;
        out[p + 1] = w >>> 16;
        out[p + 2] = w >>> 8;
        out[p + 3] = w;
      }
    }
  }
  digest() {
    const { buffer, outputLen } = this;
    this.digestInto(buffer);
    const res = buffer.slice(0, outputLen);
    this.destroy();
    return res;
  }
  _cloneIntoMeta(to) {
    const { buffer, length, finished, destroyed, pos } = this;
    to.destroyed = destroyed;
    to.finished = finished;
    to.length = length;
    to.pos = pos;
    if (pos)
      to.buffer.set(buffer);
    return to;
  }
  clone() {
    return this._cloneInto();
  }
};
function _primeRoots(out, fn, check) {
  let h = 0;
  for (let p = 2, i = 0; i < out.length; p++) {
    let d = 2;
    while (p % d)
      d++;
    if (d === p) {
      const w = fn(p) % 1 * 2 ** 32 | 0;
      out[i++] = w;
      h = (h << 5) - h + w | 0;
    }
  }
  if (h !== check)
    throw new Error("invalid SHA2 constants");
  return out;
}
var SHA256_IV = /* @__PURE__ */ _primeRoots(
  /* @__PURE__ */ new Uint32Array(8),
  Math.sqrt,
  -1516613119
);
var SHA512_IV = /* @__PURE__ */ Uint32Array.from([
  1779033703,
  4089235720,
  3144134277,
  2227873595,
  1013904242,
  4271175723,
  2773480762,
  1595750129,
  1359893119,
  2917565137,
  2600822924,
  725511199,
  528734635,
  4215389547,
  1541459225,
  327033209
]);

// node_modules/@noble/hashes/sha2.js
var SHA256_K = /* @__PURE__ */ _primeRoots(
  /* @__PURE__ */ new Int32Array(64),
  Math.cbrt,
  -366505483
);
var SHA256_W = /* @__PURE__ */ new Int32Array(/* @__PURE__ */ new ArrayBuffer(64));
var sha256OneShotBusy = false;
function setBig32(out, pos, word) {
  out[pos] = word >>> 24;
  out[pos + 1] = word >>> 16;
  out[pos + 2] = word >>> 8;
  out[pos + 3] = word;
}
var SHA256_S = /* @__PURE__ */ new Int32Array(8);
function sha256Compress(S, W) {
  let A = S[0], B = S[1], C = S[2], D2 = S[3], E = S[4], F2 = S[5], G2 = S[6], H = S[7];
  let T1 = 0, T2 = 0;
  for (let i = 0; i < 64; i += 2) {
    const j = i & 15;
    let w0 = W[j];
    if (i >= 16) {
      const W15 = W[j + 1 & 15], W2 = W[j + 14 & 15];
      w0 = (w0 + ((W15 >>> 7 | W15 << 25) ^ (W15 >>> 18 | W15 << 14) ^ W15 >>> 3) | 0) + (W[j + 9 & 15] + ((W2 >>> 17 | W2 << 15) ^ (W2 >>> 19 | W2 << 13) ^ W2 >>> 10) | 0) | 0;
      W[j] = w0;
    }
    T1 = ((H + SHA256_K[i] | 0) + w0 | 0) + (G2 ^ E & (F2 ^ G2)) | 0;
    T1 = T1 + ((E >>> 6 | E << 26) ^ (E >>> 11 | E << 21) ^ (E >>> 25 | E << 7)) | 0;
    T2 = ((A >>> 2 | A << 30) ^ (A >>> 13 | A << 19) ^ (A >>> 22 | A << 10)) + (A & B ^ C & (A ^ B)) | 0;
    H = G2;
    G2 = F2;
    F2 = E;
    E = D2 + T1 | 0;
    D2 = C;
    C = B;
    B = A;
    A = T1 + T2 | 0;
    const j1 = i + 1 & 15;
    let w1 = W[j1];
    if (i >= 16) {
      const W15 = W[j1 + 1 & 15], W2 = W[j1 + 14 & 15];
      w1 = (w1 + ((W15 >>> 7 | W15 << 25) ^ (W15 >>> 18 | W15 << 14) ^ W15 >>> 3) | 0) + (W[j1 + 9 & 15] + ((W2 >>> 17 | W2 << 15) ^ (W2 >>> 19 | W2 << 13) ^ W2 >>> 10) | 0) | 0;
      W[j1] = w1;
    }
    T1 = ((H + SHA256_K[i + 1] | 0) + w1 | 0) + (G2 ^ E & (F2 ^ G2)) | 0;
    T1 = T1 + ((E >>> 6 | E << 26) ^ (E >>> 11 | E << 21) ^ (E >>> 25 | E << 7)) | 0;
    T2 = ((A >>> 2 | A << 30) ^ (A >>> 13 | A << 19) ^ (A >>> 22 | A << 10)) + (A & B ^ C & (A ^ B)) | 0;
    H = G2;
    G2 = F2;
    F2 = E;
    E = D2 + T1 | 0;
    D2 = C;
    C = B;
    B = A;
    A = T1 + T2 | 0;
  }
  S[0] = A + S[0] | 0;
  S[1] = B + S[1] | 0;
  S[2] = C + S[2] | 0;
  S[3] = D2 + S[3] | 0;
  S[4] = E + S[4] | 0;
  S[5] = F2 + S[5] | 0;
  S[6] = G2 + S[6] | 0;
  S[7] = H + S[7] | 0;
}
function sha256OneShotCore(input, len, IV, outputLen, W, S) {
  S.set(IV);
  for (let start = 0; ; start += 64) {
    const blockLen = Math.min(64, Math.max(0, len - start));
    let pos = 0;
    for (; pos + 4 <= blockLen; pos += 4) {
      const offset = start + pos;
      W[pos >>> 2] = input[offset] << 24 | input[offset + 1] << 16 | input[offset + 2] << 8 | input[offset + 3];
    }
    for (let i = pos >>> 2; i < 16; i++)
      W[i] = 0;
    let word = 0;
    let shift = 24;
    for (; pos < blockLen; pos++, shift -= 8)
      word |= input[start + pos] << shift;
    if (len >= start && blockLen < 64)
      W[pos >>> 2] = word | 128 << shift;
    const last = len - start < 56;
    if (last)
      W[15] = len * 8;
    sha256Compress(S, W);
    if (last)
      break;
  }
  const out = new Uint8Array(outputLen);
  for (let pos = 0; pos < outputLen; pos += 4)
    setBig32(out, pos, S[pos >>> 2]);
  return out;
}
function sha256HashOneShot(input, len, IV, outputLen) {
  const shared = !sha256OneShotBusy;
  const W = shared ? SHA256_W : new Int32Array(16);
  const S = shared ? SHA256_S : new Int32Array(8);
  if (shared)
    sha256OneShotBusy = true;
  try {
    return sha256OneShotCore(input, len, IV, outputLen, W, S);
  } finally {
    for (let i = 0; i < 16; i++)
      W[i] = 0;
    for (let i = 0; i < 8; i++)
      S[i] = 0;
    if (shared)
      sha256OneShotBusy = false;
  }
}
function sha256Wrap(stateful, IV) {
  const outputLen = stateful.outputLen;
  return _wrapShortHash(stateful, 119, (input, len) => sha256HashOneShot(input, len, IV, outputLen));
}
var SHA2_32B = class extends HashMD {
  // Chaining value in one Int32Array(8), updated in place by the shared sha256Compress().
  S;
  constructor(outputLen, IV) {
    super(64, outputLen, 8, false);
    const S = new Int32Array(8);
    S.set(IV);
    this.S = S;
  }
  get() {
    return this.S;
  }
  _cloneInto(to) {
    (to ||= new this.constructor()).S.set(this.S);
    return this._cloneIntoMeta(to);
  }
  process(view, offset) {
    for (let i = 0; i < 16; i++, offset += 4)
      SHA256_W[i] = view.getInt32(offset, false);
    sha256Compress(this.S, SHA256_W);
  }
  roundClean() {
    for (let i = 0; i < 16; i++)
      SHA256_W[i] = 0;
  }
  destroy() {
    this.destroyed = true;
    this.buffer.fill(0);
    for (let i = 0; i < 8; i++)
      this.S[i] = 0;
  }
};
var _SHA256 = class extends SHA2_32B {
  constructor() {
    super(32, SHA256_IV);
  }
};
var SHA512_K = /* @__PURE__ */ (() => {
  const K = new Uint32Array(160);
  const big = BigInt;
  const _2n5 = big(2);
  const _3n3 = big(3);
  const _2_32n = big(2 ** 32);
  for (let p = 2, i = 0; i < 160; p++) {
    let d = 2;
    while (p % d)
      d++;
    if (d < p)
      continue;
    const n = big(p) << big(192);
    let y = big(Math.ceil(Math.cbrt(p) * 2 ** 40)) << big(24);
    let x;
    do {
      x = y;
      y = (_2n5 * x + n / (x * x)) / _3n3;
    } while (y < x);
    K[i++] = Number(x / _2_32n);
    K[i++] = Number(x % _2_32n);
  }
  return K;
})();
var SHA512_W_H = /* @__PURE__ */ new Uint32Array(16);
var SHA512_W_L = /* @__PURE__ */ new Uint32Array(16);
var SHA512_S = /* @__PURE__ */ new Int32Array(16);
var sha512OneShotBusy = false;
function sha512Compress(S, Wh, Wl) {
  let Ah = S[0] | 0;
  let Al = S[1] | 0;
  let Bh = S[2] | 0;
  let Bl = S[3] | 0;
  let Ch = S[4] | 0;
  let Cl = S[5] | 0;
  let Dh = S[6] | 0;
  let Dl = S[7] | 0;
  let Eh = S[8] | 0;
  let El = S[9] | 0;
  let Fh = S[10] | 0;
  let Fl = S[11] | 0;
  let Gh = S[12] | 0;
  let Gl = S[13] | 0;
  let Hh = S[14] | 0;
  let Hl = S[15] | 0;
  for (let i = 0; i < 80; i++) {
    const j = i & 15;
    if (i >= 16) {
      const xh = Wh[j + 1 & 15];
      const xl = Wl[j + 1 & 15];
      const yh = Wh[j + 14 & 15];
      const yl = Wl[j + 14 & 15];
      const s0h = xh >>> 1 ^ xl << 31 ^ xh >>> 8 ^ xl << 24 ^ xh >>> 7;
      const s0l = xh << 31 ^ xl >>> 1 ^ xh << 24 ^ xl >>> 8 ^ xh << 25 ^ xl >>> 7;
      const s1h = yh >>> 19 ^ yl << 13 ^ yh << 3 ^ yl >>> 29 ^ yh >>> 6;
      const s1l = yh << 13 ^ yl >>> 19 ^ yh >>> 29 ^ yl << 3 ^ yh << 26 ^ yl >>> 6;
      const lo = Wl[j + 9 & 15] + Wl[j] + (s0l >>> 0) + (s1l >>> 0);
      Wh[j] = Wh[j + 9 & 15] + Wh[j] + s0h + s1h + (lo / 2 ** 32 | 0);
      Wl[j] = lo;
    }
    const S1h = Eh >>> 14 ^ El << 18 ^ Eh >>> 18 ^ El << 14 ^ Eh << 23 ^ El >>> 9;
    const S1l = Eh << 18 ^ El >>> 14 ^ Eh << 14 ^ El >>> 18 ^ Eh >>> 9 ^ El << 23;
    const t1l = (Hl >>> 0) + SHA512_K[2 * i + 1] + Wl[j] + ((Gl ^ El & (Fl ^ Gl)) >>> 0) + (S1l >>> 0);
    const T1h = Hh + SHA512_K[2 * i] + Wh[j] + (Gh ^ Eh & (Fh ^ Gh)) + S1h;
    const S0h = Ah >>> 28 ^ Al << 4 ^ Ah << 30 ^ Al >>> 2 ^ Ah << 25 ^ Al >>> 7;
    const S0l = Ah << 4 ^ Al >>> 28 ^ Ah >>> 2 ^ Al << 30 ^ Ah >>> 7 ^ Al << 25;
    const MAJh = Ah & Bh ^ Ch & (Ah ^ Bh);
    const MAJl = Al & Bl ^ Cl & (Al ^ Bl);
    Hh = Gh;
    Hl = Gl;
    Gh = Fh;
    Gl = Fl;
    Fh = Eh;
    Fl = El;
    const el = (Dl >>> 0) + t1l;
    Eh = Dh + T1h + (el / 2 ** 32 | 0) | 0;
    El = el | 0;
    Dh = Ch;
    Dl = Cl;
    Ch = Bh;
    Cl = Bl;
    Bh = Ah;
    Bl = Al;
    const al = t1l + (S0l >>> 0) + (MAJl >>> 0);
    Ah = T1h + S0h + MAJh + (al / 2 ** 32 | 0) | 0;
    Al = al | 0;
  }
  let l = (S[1] >>> 0) + (Al >>> 0);
  S[0] += Ah + (l / 2 ** 32 | 0);
  S[1] = l;
  l = (S[3] >>> 0) + (Bl >>> 0);
  S[2] += Bh + (l / 2 ** 32 | 0);
  S[3] = l;
  l = (S[5] >>> 0) + (Cl >>> 0);
  S[4] += Ch + (l / 2 ** 32 | 0);
  S[5] = l;
  l = (S[7] >>> 0) + (Dl >>> 0);
  S[6] += Dh + (l / 2 ** 32 | 0);
  S[7] = l;
  l = (S[9] >>> 0) + (El >>> 0);
  S[8] += Eh + (l / 2 ** 32 | 0);
  S[9] = l;
  l = (S[11] >>> 0) + (Fl >>> 0);
  S[10] += Fh + (l / 2 ** 32 | 0);
  S[11] = l;
  l = (S[13] >>> 0) + (Gl >>> 0);
  S[12] += Gh + (l / 2 ** 32 | 0);
  S[13] = l;
  l = (S[15] >>> 0) + (Hl >>> 0);
  S[14] += Hh + (l / 2 ** 32 | 0);
  S[15] = l;
}
function sha512PaddedWord(input, len, pos) {
  if (pos + 4 <= len)
    return input[pos] << 24 | input[pos + 1] << 16 | input[pos + 2] << 8 | input[pos + 3];
  let word = 0;
  for (let k = 0; k < 4 && pos + k <= len; k++)
    word |= (pos + k < len ? input[pos + k] : 128) << 24 - 8 * k;
  return word;
}
function sha512OneShotCore(input, len, IV, outputLen, S, Wh, Wl) {
  S.set(IV);
  const end = len < 112 ? 128 : 256;
  for (let block = 0; block < end; block += 128) {
    for (let i = 0; i < 16; i++) {
      Wh[i] = sha512PaddedWord(input, len, block + i * 8);
      Wl[i] = sha512PaddedWord(input, len, block + i * 8 + 4);
    }
    if (block + 128 === end)
      Wl[15] = len * 8;
    sha512Compress(S, Wh, Wl);
  }
  const out = new Uint8Array(outputLen);
  for (let pos = 0; pos < outputLen; pos += 4)
    setBig32(out, pos, S[pos >>> 2]);
  return out;
}
function sha512HashOneShot(input, len, IV, outputLen) {
  const shared = !sha512OneShotBusy;
  const S = shared ? SHA512_S : new Int32Array(16);
  const Wh = shared ? SHA512_W_H : new Uint32Array(16);
  const Wl = shared ? SHA512_W_L : new Uint32Array(16);
  if (shared)
    sha512OneShotBusy = true;
  try {
    return sha512OneShotCore(input, len, IV, outputLen, S, Wh, Wl);
  } finally {
    clean(S, Wh, Wl);
    if (shared)
      sha512OneShotBusy = false;
  }
}
function sha512Wrap(stateful, IV) {
  const outputLen = stateful.outputLen;
  return _wrapShortHash(stateful, 239, (input, len) => sha512HashOneShot(input, len, IV, outputLen));
}
var SHA2_64B = class extends HashMD {
  // Chaining value as sixteen high/low u32 halves: Ah, Al, Bh, Bl, ..., Hh, Hl. The shared
  // compressor updates it in place, so `process()` copies no state in or out. Int32Array matches
  // the compressor's other callers (one element type at every call site).
  S;
  constructor(outputLen, IV) {
    super(128, outputLen, 16, false);
    this.S = new Int32Array(IV);
  }
  get() {
    return this.S;
  }
  _cloneInto(to) {
    (to ||= new this.constructor()).S.set(this.S);
    return this._cloneIntoMeta(to);
  }
  process(view, offset) {
    for (let i = 0; i < 16; i++, offset += 8) {
      SHA512_W_H[i] = view.getUint32(offset);
      SHA512_W_L[i] = view.getUint32(offset + 4);
    }
    sha512Compress(this.S, SHA512_W_H, SHA512_W_L);
  }
  roundClean() {
    clean(SHA512_W_H, SHA512_W_L);
  }
  destroy() {
    this.destroyed = true;
    clean(this.buffer, this.S);
  }
};
var _SHA512 = class extends SHA2_64B {
  constructor() {
    super(64, SHA512_IV);
  }
};
var sha256 = /* @__PURE__ */ sha256Wrap(
  /* @__PURE__ */ _createHasher(() => new _SHA256(), /* @__PURE__ */ oidNist(1)),
  SHA256_IV
);
var sha512 = /* @__PURE__ */ sha512Wrap(
  /* @__PURE__ */ _createHasher(() => new _SHA512(), /* @__PURE__ */ oidNist(3)),
  SHA512_IV
);

// node_modules/@noble/curves/abstract/modular.js
var _0n2 = /* @__PURE__ */ BigInt(0);
var _1n2 = /* @__PURE__ */ BigInt(1);
var _2n = /* @__PURE__ */ BigInt(2);
var _3n = /* @__PURE__ */ BigInt(3);
var _4n = /* @__PURE__ */ BigInt(4);
var _5n = /* @__PURE__ */ BigInt(5);
var _7n = /* @__PURE__ */ BigInt(7);
var _8n = /* @__PURE__ */ BigInt(8);
var _9n = /* @__PURE__ */ BigInt(9);
var _15n = /* @__PURE__ */ BigInt(15);
var _16n = /* @__PURE__ */ BigInt(16);
var POW_WINDOWED_MIN = /* @__PURE__ */ BigInt("0x10000000000000000");
function mod(a, b) {
  if (b <= _0n2)
    throw new Error("mod: expected positive modulus, got " + b);
  const result2 = a % b;
  return result2 >= _0n2 ? result2 : b + result2;
}
function pow(num, power, modulo) {
  if (modulo <= _1n2)
    throw new Error("pow: expected modulus > 1, got " + modulo);
  if (typeof power !== "bigint")
    throw new TypeError("invalid exponent: expected bigint, got " + typeof power);
  if (power < _0n2)
    throw new Error("invalid exponent, negatives unsupported");
  if (power === _0n2)
    return _1n2;
  if (power === _1n2)
    return num;
  let d = num % modulo;
  if (d < _0n2)
    d += modulo;
  if (power < POW_WINDOWED_MIN) {
    let p2 = _1n2;
    while (power > _0n2) {
      if (power & _1n2)
        p2 = p2 * d % modulo;
      d = d * d % modulo;
      power >>= _1n2;
    }
    return p2;
  }
  const digits = [];
  while (power > _0n2) {
    digits.push(Number(power & _15n));
    power >>= _4n;
  }
  const table = new Array(16);
  table[0] = _1n2;
  table[1] = d;
  for (let i = 2; i < 16; i++)
    table[i] = table[i - 1] * d % modulo;
  let p = table[digits[digits.length - 1]];
  for (let w = digits.length - 2; w >= 0; w--) {
    p = p * p % modulo;
    p = p * p % modulo;
    p = p * p % modulo;
    p = p * p % modulo;
    const digit = digits[w];
    if (digit !== 0)
      p = p * table[digit] % modulo;
  }
  return p;
}
function pow2(x, power, modulo) {
  if (modulo <= _1n2)
    throw new Error("pow2: expected modulus > 1, got " + modulo);
  if (power < _0n2)
    throw new Error("pow2: expected non-negative exponent, got " + power);
  let res = x;
  while (power-- > _0n2) {
    res *= res;
    res %= modulo;
  }
  return res;
}
function invert(number2, modulo) {
  if (number2 === _0n2)
    throw new Error("invert: expected non-zero number");
  if (modulo <= _1n2)
    throw new Error("invert: expected modulus > 1, got " + modulo);
  let a = mod(number2, modulo);
  let b = modulo;
  let x = _0n2, u = _1n2;
  while (a !== _0n2) {
    const q = b / a;
    const r = b - a * q;
    const m = x - u * q;
    b = a, a = r, x = u, u = m;
  }
  const gcd = b;
  if (gcd !== _1n2)
    throw new Error("invert: does not exist");
  return mod(x, modulo);
}
function invertCt(a, prime) {
  if (prime <= _1n2)
    throw new Error("invertCt: expected prime modulus > 1, got " + prime);
  const an = mod(a, prime);
  if (an === _0n2)
    throw new Error("invertCt: expected non-zero number");
  const inverse = pow(an, prime - _2n, prime);
  if (mod(an * inverse, prime) !== _1n2)
    throw new Error("invertCt: does not exist");
  return inverse;
}
function assertIsSquare(Fp2, root2, n) {
  const F2 = Fp2;
  if (!F2.eql(F2.sqr(root2), n))
    throw new Error("Cannot find square root");
}
function aoddModulus(order, fnName) {
  if ((order & _1n2) === _0n2)
    throw new Error(fnName + ": expected odd modulus, got " + order);
}
function sqrt3mod4(Fp2, n) {
  const F2 = Fp2;
  const p1div4 = (F2.ORDER + _1n2) / _4n;
  const root2 = F2.pow(n, p1div4);
  assertIsSquare(F2, root2, n);
  return root2;
}
function sqrt5mod8(Fp2, n) {
  const F2 = Fp2;
  const p5div8 = (F2.ORDER - _5n) / _8n;
  const n2 = F2.mul(n, _2n);
  const v = F2.pow(n2, p5div8);
  const nv = F2.mul(n, v);
  const i = F2.mul(F2.mul(nv, _2n), v);
  const root2 = F2.mul(nv, F2.sub(i, F2.ONE));
  assertIsSquare(F2, root2, n);
  return root2;
}
function sqrt9mod16(P) {
  const Fp_ = Field(P);
  const tn = tonelliShanks(P);
  const c1 = tn(Fp_, Fp_.neg(Fp_.ONE));
  const c2 = tn(Fp_, c1);
  const c3 = tn(Fp_, Fp_.neg(c1));
  const c4 = (P + _7n) / _16n;
  return ((Fp2, n) => {
    const F2 = Fp2;
    let tv1 = F2.pow(n, c4);
    let tv2 = F2.mul(tv1, c1);
    const tv3 = F2.mul(tv1, c2);
    const tv4 = F2.mul(tv1, c3);
    const e1 = F2.eql(F2.sqr(tv2), n);
    const e2 = F2.eql(F2.sqr(tv3), n);
    tv1 = F2.cmov(tv1, tv2, e1);
    tv2 = F2.cmov(tv4, tv3, e2);
    const e3 = F2.eql(F2.sqr(tv2), n);
    const root2 = F2.cmov(tv1, tv2, e3);
    assertIsSquare(F2, root2, n);
    return root2;
  });
}
function tonelliShanks(P) {
  if (P < _3n)
    throw new Error("sqrt is not defined for small field");
  aoddModulus(P, "tonelliShanks");
  let Q2 = P - _1n2;
  let S = 0;
  while (Q2 % _2n === _0n2) {
    Q2 /= _2n;
    S++;
  }
  let Z = _2n;
  const _Fp = Field(P);
  while (FpLegendre(_Fp, Z) === 1) {
    if (Z++ > 1e3)
      throw new Error("Cannot find square root: probably non-prime P");
  }
  if (S === 1)
    return sqrt3mod4;
  let cc = _Fp.pow(Z, Q2);
  const Q1div2 = (Q2 + _1n2) / _2n;
  return function tonelliSlow(Fp2, n) {
    const F2 = Fp2;
    if (F2.is0(n))
      return n;
    if (FpLegendre(F2, n) !== 1)
      throw new Error("Cannot find square root");
    let M = S;
    let c = F2.mul(F2.ONE, cc);
    let t = F2.pow(n, Q2);
    let R = F2.pow(n, Q1div2);
    while (!F2.eql(t, F2.ONE)) {
      if (F2.is0(t))
        throw new Error("Cannot find square root: probably non-prime P");
      let i = 1;
      let t_tmp = F2.sqr(t);
      while (!F2.eql(t_tmp, F2.ONE)) {
        i++;
        t_tmp = F2.sqr(t_tmp);
        if (i === M)
          throw new Error("Cannot find square root");
      }
      const exponent = _1n2 << BigInt(M - i - 1);
      const b = F2.pow(c, exponent);
      M = i;
      c = F2.sqr(b);
      t = F2.mul(t, c);
      R = F2.mul(R, b);
    }
    return R;
  };
}
function FpSqrt(P) {
  aoddModulus(P, "Fp.sqrt");
  if (P % _4n === _3n)
    return sqrt3mod4;
  if (P % _8n === _5n)
    return sqrt5mod8;
  if (P % _16n === _9n)
    return sqrt9mod16(P);
  return tonelliShanks(P);
}
var isNegativeLE = (num, modulo) => (mod(num, modulo) & _1n2) === _1n2;
var FIELD_FIELDS = [
  "create",
  "isValid",
  "is0",
  "neg",
  "inv",
  "sqrt",
  "sqr",
  "eql",
  "add",
  "sub",
  "mul",
  "pow",
  "div",
  "addN",
  "subN",
  "mulN",
  "sqrN"
];
function validateField(field) {
  aobject(field, "field");
  if (typeof field.ORDER !== "bigint")
    throw new TypeError('param "ORDER" is invalid: expected bigint, got ' + typeof field.ORDER);
  asafenumber(field.BYTES, "BYTES");
  asafenumber(field.BITS, "BITS");
  for (const name2 of FIELD_FIELDS)
    afunction(field[name2], "field." + name2);
  if (field.BYTES < 1 || field.BITS < 1)
    throw new Error("invalid field: expected BYTES/BITS > 0");
  if (field.ORDER <= _1n2)
    throw new Error("invalid field: expected ORDER > 1, got " + field.ORDER);
  return field;
}
function FpInvertBatch(Fp2, nums, passZero = false) {
  validateField(Fp2);
  aarray(nums, "nums");
  abool2(passZero, "passZero");
  const F2 = Fp2;
  const inverted = new Array(nums.length).fill(passZero ? F2.ZERO : void 0);
  const multipliedAcc = nums.reduce((acc, num, i) => {
    if (F2.is0(num))
      return acc;
    inverted[i] = acc;
    return F2.mul(acc, num);
  }, F2.ONE);
  const invertedAcc = F2.inv(multipliedAcc);
  nums.reduceRight((acc, num, i) => {
    if (F2.is0(num))
      return acc;
    inverted[i] = F2.mul(acc, inverted[i]);
    return F2.mul(acc, num);
  }, invertedAcc);
  return inverted;
}
function FpLegendre(Fp2, n) {
  validateField(Fp2);
  const F2 = Fp2;
  aoddModulus(F2.ORDER, "FpLegendre");
  const p1mod2 = (F2.ORDER - _1n2) / _2n;
  const powered = F2.pow(n, p1mod2);
  const yes = F2.eql(powered, F2.ONE);
  const zero = F2.eql(powered, F2.ZERO);
  const no = F2.eql(powered, F2.neg(F2.ONE));
  if (!yes && !zero && !no)
    throw new Error("invalid Legendre symbol result");
  return yes ? 1 : zero ? 0 : -1;
}
function nLength(n, nBitLength) {
  if (nBitLength !== void 0)
    anumber2(nBitLength);
  if (n <= _0n2)
    throw new Error("invalid n length: expected positive n, got " + n);
  if (nBitLength !== void 0 && nBitLength < 1)
    throw new Error("invalid n length: expected positive bit length, got " + nBitLength);
  const bits = bitLen(n);
  if (nBitLength !== void 0 && nBitLength < bits)
    throw new Error(`invalid n length: expected nBitLength (${nBitLength}) >= bitLen(n) (${bits})`);
  const _nBitLength = nBitLength !== void 0 ? nBitLength : bits;
  const nByteLength = Math.ceil(_nBitLength / 8);
  return { nBitLength: _nBitLength, nByteLength };
}
var FIELD_SQRT = /* @__PURE__ */ new WeakMap();
var _Field = class {
  ORDER;
  BITS;
  BYTES;
  isLE;
  ZERO = _0n2;
  ONE = _1n2;
  _lengths;
  _mod;
  constructor(ORDER, opts = {}) {
    if (ORDER <= _1n2)
      throw new Error("invalid field: expected ORDER > 1, got " + ORDER);
    let _nbitLength = void 0;
    this.isLE = false;
    validateObject(opts, {}, {
      BITS: "number",
      sqrt: "function",
      isLE: "boolean",
      allowedLengths: "object",
      modFromBytes: "boolean"
    });
    const BITS = _getOwnOption(opts, "BITS");
    const sqrt = _getOwnOption(opts, "sqrt");
    const isLE2 = _getOwnOption(opts, "isLE");
    const allowedLengths = _getOwnOption(opts, "allowedLengths");
    const modFromBytes = _getOwnOption(opts, "modFromBytes");
    if (typeof BITS === "number")
      _nbitLength = BITS;
    if (typeof sqrt === "function")
      Object.defineProperty(this, "sqrt", { value: sqrt, enumerable: true });
    if (typeof isLE2 === "boolean")
      this.isLE = isLE2;
    if (allowedLengths)
      this._lengths = Object.freeze(allowedLengths.slice());
    if (typeof modFromBytes === "boolean")
      this._mod = modFromBytes;
    const { nBitLength, nByteLength } = nLength(ORDER, _nbitLength);
    if (nByteLength > 2048)
      throw new Error("invalid field: expected ORDER of <= 2048 bytes");
    this.ORDER = ORDER;
    this.BITS = nBitLength;
    this.BYTES = nByteLength;
    Object.freeze(this);
  }
  create(num) {
    return mod(num, this.ORDER);
  }
  isValid(num) {
    if (typeof num !== "bigint")
      throw new TypeError("invalid field element: expected bigint, got " + typeof num);
    return _0n2 <= num && num < this.ORDER;
  }
  is0(num) {
    return num === _0n2;
  }
  // is valid and invertible
  isValidNot0(num) {
    return !this.is0(num) && this.isValid(num);
  }
  isOdd(num) {
    return (num & _1n2) === _1n2;
  }
  neg(num) {
    return mod(-num, this.ORDER);
  }
  eql(lhs, rhs) {
    return lhs === rhs;
  }
  sqr(num) {
    return mod(num * num, this.ORDER);
  }
  add(lhs, rhs) {
    return mod(lhs + rhs, this.ORDER);
  }
  sub(lhs, rhs) {
    return mod(lhs - rhs, this.ORDER);
  }
  mul(lhs, rhs) {
    return mod(lhs * rhs, this.ORDER);
  }
  pow(num, power) {
    return pow(num, power, this.ORDER);
  }
  div(lhs, rhs) {
    return mod(lhs * invert(rhs, this.ORDER), this.ORDER);
  }
  // Same as above, but doesn't normalize
  sqrN(num) {
    return num * num;
  }
  addN(lhs, rhs) {
    return lhs + rhs;
  }
  subN(lhs, rhs) {
    return lhs - rhs;
  }
  mulN(lhs, rhs) {
    return lhs * rhs;
  }
  inv(num) {
    return invert(num, this.ORDER);
  }
  sqrt(num) {
    let sqrt = FIELD_SQRT.get(this);
    if (!sqrt)
      FIELD_SQRT.set(this, sqrt = FpSqrt(this.ORDER));
    return sqrt(this, num);
  }
  toBytes(num) {
    return this.isLE ? numberToBytesLE(num, this.BYTES) : numberToBytesBE(num, this.BYTES);
  }
  fromBytes(bytes, skipValidation = false) {
    abytes2(bytes);
    abool2(skipValidation, "skipValidation");
    const { _lengths: allowedLengths, BYTES, isLE: isLE2, ORDER, _mod: modFromBytes } = this;
    if (allowedLengths) {
      if (bytes.length < 1 || !allowedLengths.includes(bytes.length) || bytes.length > BYTES) {
        throw new Error("Field.fromBytes: expected " + allowedLengths + " bytes, got " + bytes.length);
      }
      const padded = new Uint8Array(BYTES);
      padded.set(bytes, isLE2 ? 0 : padded.length - bytes.length);
      bytes = padded;
    }
    if (bytes.length !== BYTES)
      throw new Error("Field.fromBytes: expected " + BYTES + " bytes, got " + bytes.length);
    let scalar2 = isLE2 ? bytesToNumberLE(bytes) : bytesToNumberBE(bytes);
    if (modFromBytes)
      scalar2 = mod(scalar2, ORDER);
    if (!skipValidation) {
      if (!this.isValid(scalar2))
        throw new Error("invalid field element: outside of range 0..ORDER");
    }
    return scalar2;
  }
  // TODO: we don't need it here, move out to separate fn
  invertBatch(lst) {
    return FpInvertBatch(this, lst, true);
  }
  // We can't move this out because Fp6, Fp12 implement it
  // and it's unclear what to return in there.
  cmov(a, b, condition) {
    abool2(condition, "condition");
    return condition ? b : a;
  }
};
function Field(ORDER, opts = {}) {
  Object.freeze(_Field.prototype);
  return new _Field(ORDER, opts);
}
function getFieldBytesLength(fieldOrder) {
  if (typeof fieldOrder !== "bigint")
    throw new Error("field order must be bigint");
  if (fieldOrder <= _1n2)
    throw new Error("field order must be greater than 1");
  const bitLength = bitLen(fieldOrder - _1n2);
  return Math.ceil(bitLength / 8);
}
function getMinHashLength(fieldOrder) {
  const length = getFieldBytesLength(fieldOrder);
  return length + Math.ceil(length / 2);
}
function mapHashToField(key, fieldOrder, isLE2 = false) {
  abytes2(key);
  abool2(isLE2, "isLE");
  const len = key.length;
  const fieldLen = getFieldBytesLength(fieldOrder);
  const minLen = Math.max(getMinHashLength(fieldOrder), 16);
  if (len < minLen || len > 1024)
    throw new Error("expected " + minLen + "-1024 bytes of input, got " + len);
  const num = isLE2 ? bytesToNumberLE(key) : bytesToNumberBE(key);
  const reduced = mod(num, fieldOrder - _1n2) + _1n2;
  return isLE2 ? numberToBytesLE(reduced, fieldLen) : numberToBytesBE(reduced, fieldLen);
}

// node_modules/@noble/curves/abstract/curve.js
var _0n3 = /* @__PURE__ */ BigInt(0);
var _1n3 = /* @__PURE__ */ BigInt(1);
var _4n2 = /* @__PURE__ */ BigInt(4);
var BLIND_BYTES = 16;
var BLIND_BITS = 128;
var FW_WINDOW = 5;
var TABLE_BYTES_MAX = /* @__PURE__ */ (() => 2 ** 31)();
function validatePointCons(Point2) {
  const pc = Point2;
  if (typeof pc !== "function")
    throw new TypeError('"Point" expected constructor, got type=' + typeof Point2);
  afunction(pc.fromAffine, "Point.fromAffine");
  afunction(pc.fromBytes, "Point.fromBytes");
  afunction(pc.fromHex, "Point.fromHex");
  aobject(pc.BASE, "Point.BASE");
  aobject(pc.ZERO, "Point.ZERO");
  validateField(pc.Fp);
  validateField(pc.Fn);
}
function normalizeZ(c, points) {
  validatePointCons(c);
  validateMSMPoints(points, c);
  const invertedZs = FpInvertBatch(c.Fp, points.map((p) => p.Z));
  return points.map((p, i) => c.fromAffine(p.toAffine(invertedZs[i])));
}
function validateW(W, bits, min = 1) {
  anumber2(W, "windowSize");
  if (W < min || W > bits)
    throw new RangeError("invalid window size, expected [" + min + ".." + bits + "], got W=" + W);
}
function validateTableBytes(numPoints, fpBytes) {
  const bytes = numPoints * (4 * fpBytes + 128);
  if (bytes > TABLE_BYTES_MAX)
    throw new RangeError("invalid window size: table would need ~" + Math.ceil(bytes / 2 ** 20) + " MiB, max " + TABLE_BYTES_MAX / 2 ** 20 + " MiB");
}
function probeRandomBytes(randomBytes4, length) {
  if (randomBytes4 === void 0)
    return void 0;
  afunction(randomBytes4, "randomBytes");
  try {
    const probe = randomBytes4(length);
    if (!isBytes2(probe) || probe.length !== length)
      return void 0;
  } catch {
    return void 0;
  }
  return randomBytes4;
}
function validateMSMPoints(points, c) {
  aarray(points, "points");
  points.forEach((p, i) => {
    if (!(p instanceof c))
      throw new Error("invalid point at index " + i);
  });
}
function validateMSMScalars(scalars, field, maxScalar) {
  if (!Array.isArray(scalars))
    throw new Error("array of scalars expected");
  scalars.forEach((s, i) => {
    const ok = maxScalar === void 0 ? field.isValid(s) : isPosBig(s) && s < maxScalar;
    if (!ok)
      throw new Error("invalid scalar at index " + i);
  });
}
var pointWindowSizes = /* @__PURE__ */ new WeakMap();
function getWindowSize(P) {
  return pointWindowSizes.get(P) || 1;
}
function oddMultiples(p, size) {
  const dbl = p.double();
  const t = [p];
  for (let j = 1; j < size; j++)
    t.push(t[j - 1].add(dbl));
  return t;
}
function wnafDigits(n, W) {
  const size = 2 ** W;
  const half = size / 2;
  const mask = BigInt(size - 1);
  const d = [];
  while (n > _0n3) {
    let w = 0;
    if (n & _1n3) {
      w = Number(n & mask);
      if (w >= half)
        w -= size;
      n -= BigInt(w);
    }
    d.push(w);
    n >>= _1n3;
  }
  return d;
}
function signedWindowDigits(n, W, windows) {
  const size = 2 ** W;
  const half = size / 2;
  const mask = BigInt(size - 1);
  const shiftBy = BigInt(W);
  const d = [];
  for (let w = 0; w < windows; w++) {
    let v = Number(n & mask);
    n >>= shiftBy;
    if (v > half) {
      v -= size;
      n += _1n3;
    }
    d.push(v);
  }
  if (n !== _0n3)
    throw new Error("invalid wnaf");
  return d;
}
function wnafWalk(zero, tables, digits) {
  let max = 0;
  for (const d of digits)
    max = Math.max(max, d.length);
  let acc = zero;
  for (let bit = max - 1; bit >= 0; bit--) {
    if (bit !== max - 1)
      acc = acc.double();
    for (let i = 0; i < digits.length; i++) {
      const w = digits[i][bit];
      if (w) {
        const item = tables[i][Math.abs(w) - 1 >> 1];
        acc = acc.add(w < 0 ? item.negate() : item);
      }
    }
  }
  return acc;
}
var ScalarMultiplier = class {
  Point;
  BASE;
  ZERO;
  randomBytes;
  wnafPrecomputes = /* @__PURE__ */ new WeakMap();
  baseCanBeBlinded;
  bits;
  // Parametrized with a given Point class (not individual point)
  constructor(Point2, randomBytes4) {
    validatePointCons(Point2);
    this.randomBytes = probeRandomBytes(randomBytes4, BLIND_BYTES);
    this.Point = Point2;
    this.BASE = Point2.BASE;
    this.ZERO = Point2.ZERO;
    this.bits = Point2.Fn.BITS;
  }
  /**
   * Creates a signed fixed-window wNAF precomputation table: for every window w, the
   * multiples `[1..2^(W−1)]⋅2^(w⋅W)⋅P`, flattened. All doublings are baked into the table,
   * so cached multiplication is additions-only. `windows = ceil(bits/W) + 1`: the extra
   * window absorbs the final carry of signed-digit recoding.
   * For a 256-bit curve and W=6, the table is 44⋅32 = 1408 points.
   * @param point - Point instance
   * @param W - window size
   * @param bits - scalar bitlength the table must cover
   */
  buildWnafTable(point, W, bits) {
    const windows = Math.ceil(bits / W) + 1;
    const half = 2 ** (W - 1);
    const comp = [];
    let base2 = point;
    for (let w = 0; w < windows; w++) {
      let acc = base2;
      for (let i = 0; i < half; i++) {
        comp.push(acc);
        acc = acc.add(base2);
      }
      base2 = comp[comp.length - 1].double();
    }
    return { W, bits, windows, comp };
  }
  /**
   * Implements ec multiplication using precomputed signed fixed-window wNAF tables.
   * Constant-time: fixed window count with one table addition per window — zero digits feed
   * the fake accumulator — and no doublings; the lookup scans the whole window slice.
   * Scalar bounds are validated by the public entry points ({@link ScalarMultiplier.mulCT},
   * {@link ScalarMultiplier.mulCTBlinded}, {@link ScalarMultiplier.mulUnsafe});
   * signedWindowDigits throws if `n` exceeds the table.
   * @returns real and fake (for const-time) points
   */
  wnafCachedCT(precomputes, n) {
    const { W, windows, comp } = precomputes;
    const half = 2 ** (W - 1);
    const digits = signedWindowDigits(n, W, windows);
    let p = this.ZERO;
    let f = this.BASE;
    for (let w = 0; w < windows; w++) {
      const digit = digits[w];
      const start = w * half;
      const idx = Math.abs(digit) - 1;
      let sel = comp[start];
      for (let i = 1; i < half; i++)
        sel = i === idx ? comp[start + i] : sel;
      const neg = sel.negate();
      if (digit === 0)
        f = f.add(comp[start]);
      else
        p = p.add(digit < 0 ? neg : sel);
    }
    return { p, f };
  }
  // Cache key is point identity plus (W, bits); at most two entries exist per point (public-width
  // `Fn.BITS` and blinded `Fn.BITS + BLIND_BITS`). Callers must not reuse the same point with
  // incompatible `transform(...)` layouts and expect a separate cache entry.
  getWnafPrecomputes(W, point, bits, transform) {
    let entries = this.wnafPrecomputes.get(point);
    let comp = entries?.find((entry) => entry.W === W && entry.bits === bits);
    if (!comp) {
      comp = this.buildWnafTable(point, W, bits);
      if (typeof transform === "function")
        comp = { ...comp, comp: transform(comp.comp) };
      if (!entries) {
        entries = [];
        this.wnafPrecomputes.set(point, entries);
      }
      entries.push(comp);
    }
    return comp;
  }
  assertPoint(point) {
    if (!(point instanceof this.Point))
      throw new TypeError('"point" expected Point instance, got type=' + typeof point);
  }
  // Shared prologue of the constant-time entry points. Rejects scalar 0: in key/signature-style
  // callers a zero scalar means broken upstream plumbing, and concrete Points already reject it.
  // Uses inRange instead of Fn.isValidNot0: validateField() only certifies the arithmetic subset.
  validateMulInput(point, scalar2) {
    this.assertPoint(point);
    if (!inRange(scalar2, _1n3, this.Point.Fn.ORDER))
      throw new Error("invalid scalar");
  }
  // Constant-time dispatch shared by mulCT / mulCTBlinded. Un-precomputed points (W===1, e.g.
  // ECDH peer keys) skip building a throwaway cached table in favor of a small fixed-window
  // multiply. `n` must be < 2^bits.
  runCT(point, n, bits, transform) {
    const W = getWindowSize(point);
    if (W === 1)
      return this.fixedWindowCT(point, n, bits);
    return this.wnafCachedCT(this.getWnafPrecomputes(W, point, bits, transform), n);
  }
  mulCT(point, scalar2, transform) {
    this.validateMulInput(point, scalar2);
    return this.runCT(point, scalar2, this.bits, transform);
  }
  mulCTBlinded(point, scalar2, transform) {
    this.validateMulInput(point, scalar2);
    if (this.randomBytes === void 0)
      throw new Error("randomBytes is required for scalar blinding");
    const bits = this.Point.Fn.BITS + BLIND_BITS;
    const blind = this.randomBytes(BLIND_BYTES);
    if (!isBytes2(blind) || blind.length !== BLIND_BYTES)
      throw new Error("randomBytes returned invalid byte array");
    blind[0] = blind[0] & 63 | 128;
    const n = scalar2 + bytesToNumberBE(blind) * this.Point.Fn.ORDER;
    return this.runCT(point, n, bits, transform);
  }
  /**
   * Constant-time multiplication `n*point` for an un-precomputed point, via a small fixed window.
   * A cached wNAF table only pays off when reused; a flat 2^FW_WINDOW table (`size-1` adds) is
   * far cheaper to build for a single use. The point-operation sequence is independent of `n`:
   * build the table, then per window exactly FW_WINDOW doublings, a data-oblivious scan over
   * every table entry, and one addition (adds the identity when the window digit is 0 — never
   * skipped).
   *
   * `n` must be `< 2^bits`. Assumes complete addition (adding the identity costs the same as any
   * add), which holds for the Weierstrass/Edwards point types used here. The table is left in
   * projective form (no normalizeZ): normalizing this small a table costs more than the
   * mixed-add savings it would buy for a single multiply.
   * @returns real point `p`; `f` duplicates it only to match {@link wnafCachedCT}'s return shape
   * (this path needs no fake accumulator — its op-count is already scalar-independent).
   */
  fixedWindowCT(point, n, bits) {
    const W = FW_WINDOW;
    const size = 1 << W;
    const mask = bitMask(W);
    const table = new Array(size);
    table[0] = this.ZERO;
    for (let i = 1; i < size; i++)
      table[i] = table[i - 1].add(point);
    const windows = Math.ceil(bits / W);
    let acc = this.ZERO;
    for (let window = windows - 1; window >= 0; window--) {
      if (window !== windows - 1)
        for (let d = 0; d < W; d++)
          acc = acc.double();
      const digit = Number(n >> BigInt(window * W) & mask);
      let sel = table[0];
      for (let i = 1; i < size; i++)
        sel = i === digit ? table[i] : sel;
      acc = acc.add(sel);
    }
    return { p: acc, f: acc };
  }
  shouldBlind(point, cofactor) {
    if (this.randomBytes === void 0)
      return false;
    if (cofactor === _1n3)
      return true;
    if (point !== this.BASE)
      return false;
    if (this.baseCanBeBlinded === void 0)
      this.baseCanBeBlinded = this.mulUnsafe(this.BASE, this.Point.Fn.ORDER).is0();
    return this.baseCanBeBlinded;
  }
  mulSecret(point, scalar2, cofactor, transform) {
    return this.shouldBlind(point, cofactor) ? this.mulCTBlinded(point, scalar2, transform) : this.mulCT(point, scalar2, transform);
  }
  mulUnsafe(point, scalar2, transform) {
    this.assertPoint(point);
    if (!isPosBig(scalar2))
      throw new Error("invalid scalar");
    const W = getWindowSize(point);
    if (W === 1 || scalar2 >= this.Point.Fn.ORDER)
      return mulAddUnsafe(this.Point, [point], [scalar2], true);
    const precomputes = this.getWnafPrecomputes(W, point, this.bits, transform);
    return this.wnafCachedCT(precomputes, scalar2).p;
  }
  // Remembers the window size used for precomputed wNAF multiplication of the given point
  // and drops any previously built tables. Usually only the base point is precomputed.
  // W=1 resets the point to the un-precomputed (table-less) paths.
  // W is additionally capped so tables stay under ~2 GiB ({@link TABLE_BYTES_MAX}).
  setWindowSize(point, W) {
    this.assertPoint(point);
    validateW(W, this.bits);
    const windows = Math.ceil((this.bits + BLIND_BITS) / W) + 1;
    validateTableBytes(windows * 2 ** (W - 1), this.Point.Fp.BYTES);
    pointWindowSizes.set(point, W);
    this.wnafPrecomputes.delete(point);
  }
  // True when a window size is set: tables themselves are built lazily on first multiply.
  hasWindowSize(point) {
    return getWindowSize(point) !== 1;
  }
};
function mulAddUnsafe(c, points, scalars, allowOversized = false) {
  validatePointCons(c);
  validateMSMPoints(points, c);
  abool2(allowOversized, "allowOversized");
  validateMSMScalars(scalars, c.Fn, allowOversized ? c.Fn.ORDER ** _4n2 : void 0);
  if (points.length !== scalars.length)
    throw new Error("arrays of points and scalars must have equal length");
  const tables = points.map((p) => oddMultiples(p, 4));
  const digits = scalars.map((n) => wnafDigits(n, 4));
  return wnafWalk(c.ZERO, tables, digits);
}
function createField(order, field, isLE2) {
  if (field) {
    if (field.ORDER !== order)
      throw new Error("Field.ORDER must match order: Fp == p, Fn == n");
    validateField(field);
    return field;
  } else {
    return Field(order, { isLE: isLE2 });
  }
}
function createCurveFields(type, CURVE, curveOpts = {}, FpFnLE) {
  if (type !== "weierstrass" && type !== "edwards")
    throw new Error('expected curve type "weierstrass" or "edwards"');
  if (FpFnLE === void 0)
    FpFnLE = type === "edwards";
  if (!CURVE || typeof CURVE !== "object")
    throw new Error(`expected valid ${type} CURVE object`);
  validateObject(curveOpts);
  const _b = type === "weierstrass" ? "b" : "d";
  const own = {};
  for (const p of ["p", "n", "h", "Gx", "Gy", "a", _b]) {
    const val = _getOwnOption(CURVE, p);
    if (val !== void 0)
      own[p] = val;
  }
  for (const p of ["p", "n", "h"]) {
    const val = own[p];
    if (!(isPosBig(val) && val !== _0n3))
      throw new Error(`CURVE.${p} must be positive bigint`);
  }
  const Fp2 = createField(own.p, _getOwnOption(curveOpts, "Fp"), FpFnLE);
  const Fn = createField(own.n, _getOwnOption(curveOpts, "Fn"), FpFnLE);
  for (const p of ["Gx", "Gy", "a", _b]) {
    if (!Fp2.isValid(own[p]))
      throw new Error(`CURVE.${p} must be valid field element of CURVE.Fp`);
  }
  CURVE = Object.freeze({ ...CURVE, ...own });
  return { CURVE, Fp: Fp2, Fn };
}
function createKeygen(randomSecretKey, getPublicKey) {
  return function keygen(seed) {
    const secretKey = randomSecretKey(seed);
    return { secretKey, publicKey: getPublicKey(secretKey) };
  };
}

// node_modules/@noble/curves/abstract/edwards.js
var _0n4 = /* @__PURE__ */ BigInt(0);
var _1n4 = /* @__PURE__ */ BigInt(1);
var _2n2 = /* @__PURE__ */ BigInt(2);
var _4n3 = /* @__PURE__ */ BigInt(4);
var _8n2 = /* @__PURE__ */ BigInt(8);
function isEdValidXY(Fp2, CURVE, x, y) {
  const x2 = Fp2.sqr(x);
  const y2 = Fp2.sqr(y);
  const left = Fp2.add(Fp2.mul(CURVE.a, x2), y2);
  const right = Fp2.add(Fp2.ONE, Fp2.mul(CURVE.d, Fp2.mul(x2, y2)));
  return Fp2.eql(left, right);
}
function edwards(params, extraOpts = {}) {
  validateObject(extraOpts, {}, { FpFnLE: "boolean" }, "extraOpts");
  const opts = extraOpts;
  const validated = createCurveFields("edwards", params, opts, _getOwnOption(opts, "FpFnLE"));
  const { Fp: Fp2, Fn } = validated;
  let CURVE = validated.CURVE;
  const { h: cofactor } = CURVE;
  if (FpLegendre(Fp2, CURVE.a) !== 1)
    throw new Error("edwards: CURVE.a must be a square in Fp for complete addition formulas");
  if (FpLegendre(Fp2, CURVE.d) !== -1)
    throw new Error("edwards: CURVE.d must be a non-square in Fp for complete addition formulas");
  validateObject(opts, {}, { uvRatio: "function", randomBytes: "function" });
  const randomBytes4 = _getOwnOption(opts, "randomBytes") ?? randomBytes2;
  const uvRatioOpt = _getOwnOption(opts, "uvRatio");
  const MASK = _2n2 << BigInt(Fp2.BYTES * 8) - _1n4;
  if (!Fp2.isLE)
    throw new RangeError("edwards: Fp must be little-endian");
  if (Fp2.ORDER >= MASK >> _1n4)
    throw new RangeError("edwards: Fp needs a spare top bit for the sign of x, use wider Fp");
  function isOdd(n) {
    if (!Fp2.isOdd)
      throw new Error("Field does not have .isOdd()");
    return Fp2.isOdd(n);
  }
  const uvRatio2 = uvRatioOpt === void 0 ? (u, v) => {
    try {
      return { isValid: true, value: Fp2.sqrt(Fp2.div(u, v)) };
    } catch (e) {
      return { isValid: false, value: _0n4 };
    }
  } : uvRatioOpt;
  if (!isEdValidXY(Fp2, CURVE, CURVE.Gx, CURVE.Gy))
    throw new Error("bad curve params: generator point");
  const mulA = Fp2.eql(CURVE.a, Fp2.neg(Fp2.ONE)) ? (x) => Fp2.neg(x) : Fp2.eql(CURVE.a, Fp2.ONE) ? (x) => x : (x) => Fp2.mul(CURVE.a, x);
  function acoord(title, n, banZero = false) {
    const min = banZero ? _1n4 : _0n4;
    aInRange("coordinate " + title, n, min, Fp2.ORDER);
    return n;
  }
  function aedpoint(other) {
    if (!(other instanceof Point2))
      throw new Error("EdwardsPoint expected");
  }
  class Point2 {
    static BASE = new Point2(CURVE.Gx, CURVE.Gy, Fp2.ONE, Fp2.mul(CURVE.Gx, CURVE.Gy));
    static ZERO = new Point2(Fp2.ZERO, Fp2.ONE, Fp2.ONE, Fp2.ZERO);
    static Fp = Fp2;
    static Fn = Fn;
    X;
    Y;
    Z;
    T;
    constructor(X, Y, Z, T) {
      this.X = acoord("x", X);
      this.Y = acoord("y", Y);
      this.Z = acoord("z", Z, true);
      this.T = acoord("t", T);
      Object.freeze(this);
    }
    static CURVE() {
      return CURVE;
    }
    /**
     * Create one extended Edwards point from affine coordinates.
     * Does NOT validate that the point is on-curve or torsion-free.
     * Use `.assertValidity()` on adversarial inputs.
     */
    static fromAffine(p) {
      if (p instanceof Point2)
        throw new Error("extended point not allowed");
      const { x, y } = p || {};
      acoord("x", x);
      acoord("y", y);
      return new Point2(x, y, Fp2.ONE, Fp2.mul(x, y));
    }
    // Uses algo from RFC8032 5.1.3.
    static fromBytes(bytes, zip215 = false) {
      const len = Fp2.BYTES;
      const { a, d } = CURVE;
      bytes = copyBytes(abytes2(bytes, len, "point"));
      abool2(zip215, "zip215");
      const normed = copyBytes(bytes);
      const lastByte = bytes[len - 1];
      normed[len - 1] = lastByte & ~128;
      const y = bytesToNumberLE(normed);
      const max = zip215 ? MASK : Fp2.ORDER;
      aInRange("point.y", y, _0n4, max);
      const y2 = Fp2.sqr(y);
      const u = Fp2.sub(y2, Fp2.ONE);
      const v = Fp2.sub(Fp2.mulN(d, y2), a);
      let { isValid, value: x } = uvRatio2(u, v);
      if (!isValid)
        throw new RangeError("bad point: invalid y coordinate");
      const isXOdd = isOdd(x);
      const isLastByteOdd = (lastByte & 128) !== 0;
      if (!zip215 && Fp2.is0(x) && isLastByteOdd)
        throw new RangeError("bad point: x=0 and x_0=1");
      if (isLastByteOdd !== isXOdd)
        x = Fp2.neg(x);
      return Point2.fromAffine({ x, y: zip215 ? Fp2.create(y) : y });
    }
    static fromHex(hex2, zip215 = false) {
      return Point2.fromBytes(hexToBytes2(hex2), zip215);
    }
    get x() {
      return this.toAffine().x;
    }
    get y() {
      return this.toAffine().y;
    }
    precompute(windowSize = 6, isLazy = true) {
      abool2(isLazy, "isLazy");
      wnaf.setWindowSize(this, windowSize);
      if (!isLazy)
        this.multiply(_2n2);
      return this;
    }
    // Useful in fromAffine() - not for fromBytes(), which always created valid points.
    assertValidity() {
      const p = this;
      const { a, d } = CURVE;
      if (p.is0())
        throw new RangeError("bad point: ZERO");
      const { X, Y, Z, T } = p;
      const X2 = Fp2.sqr(X);
      const Y2 = Fp2.sqr(Y);
      const Z2 = Fp2.sqr(Z);
      const Z4 = Fp2.sqr(Z2);
      const aX2 = Fp2.mul(X2, a);
      const left = Fp2.mul(Fp2.add(aX2, Y2), Z2);
      const right = Fp2.add(Z4, Fp2.mul(d, Fp2.mul(X2, Y2)));
      if (!Fp2.eql(left, right))
        throw new RangeError("bad point: equation left != right (1)");
      const XY = Fp2.mul(X, Y);
      const ZT = Fp2.mul(Z, T);
      if (!Fp2.eql(XY, ZT))
        throw new RangeError("bad point: equation left != right (2)");
    }
    // Compare one point to another.
    equals(other) {
      aedpoint(other);
      const { X: X1, Y: Y1, Z: Z1 } = this;
      const { X: X2, Y: Y2, Z: Z2 } = other;
      const X1Z2 = Fp2.mul(X1, Z2);
      const X2Z1 = Fp2.mul(X2, Z1);
      const Y1Z2 = Fp2.mul(Y1, Z2);
      const Y2Z1 = Fp2.mul(Y2, Z1);
      return Fp2.eql(X1Z2, X2Z1) && Fp2.eql(Y1Z2, Y2Z1);
    }
    is0() {
      return this.equals(Point2.ZERO);
    }
    negate() {
      return new Point2(Fp2.neg(this.X), this.Y, this.Z, Fp2.neg(this.T));
    }
    // Fast algo for doubling Extended Point.
    // https://hyperelliptic.org/EFD/g1p/auto-twisted-extended.html#doubling-dbl-2008-hwcd
    // Cost: 4M + 4S + 1*a + 6add + 1*2.
    double() {
      const { X: X1, Y: Y1, Z: Z1 } = this;
      const A = Fp2.sqr(X1);
      const B = Fp2.sqr(Y1);
      const C = Fp2.mul(Fp2.sqr(Z1), _2n2);
      const D2 = mulA(A);
      const x1y1 = Fp2.addN(X1, Y1);
      const E = Fp2.sub(Fp2.subN(Fp2.sqr(x1y1), A), B);
      const G2 = Fp2.addN(D2, B);
      const F2 = Fp2.subN(G2, C);
      const H = Fp2.subN(D2, B);
      const X3 = Fp2.mul(E, F2);
      const Y3 = Fp2.mul(G2, H);
      const T3 = Fp2.mul(E, H);
      const Z3 = Fp2.mul(F2, G2);
      return new Point2(X3, Y3, Z3, T3);
    }
    // Fast algo for adding 2 Extended Points.
    // https://hyperelliptic.org/EFD/g1p/auto-twisted-extended.html#addition-add-2008-hwcd
    // Cost: 9M + 1*a + 1*d + 7add.
    add(other) {
      aedpoint(other);
      const { d } = CURVE;
      const { X: X1, Y: Y1, Z: Z1, T: T1 } = this;
      const { X: X2, Y: Y2, Z: Z2, T: T2 } = other;
      const A = Fp2.mul(X1, X2);
      const B = Fp2.mul(Y1, Y2);
      const C = Fp2.mul(Fp2.mulN(T1, d), T2);
      const D2 = Fp2.mul(Z1, Z2);
      const E = Fp2.sub(Fp2.subN(Fp2.mulN(Fp2.addN(X1, Y1), Fp2.addN(X2, Y2)), A), B);
      const F2 = Fp2.subN(D2, C);
      const G2 = Fp2.addN(D2, C);
      const H = Fp2.sub(B, mulA(A));
      const X3 = Fp2.mul(E, F2);
      const Y3 = Fp2.mul(G2, H);
      const T3 = Fp2.mul(E, H);
      const Z3 = Fp2.mul(F2, G2);
      return new Point2(X3, Y3, Z3, T3);
    }
    subtract(other) {
      aedpoint(other);
      return this.add(other.negate());
    }
    // Constant-time multiplication.
    multiply(scalar2) {
      if (!Fn.isValidNot0(scalar2))
        throw new RangeError("invalid scalar: expected 1 <= sc < curve.n");
      const { p, f } = wnaf.mulSecret(this, scalar2, cofactor, normalize);
      return normalize([p, f])[0];
    }
    // Non-constant-time multiplication. Uses double-and-add algorithm.
    // It's faster, but should only be used when you don't care about
    // an exposed private key e.g. sig verification.
    // Keeps the same subgroup-scalar contract: 0 is allowed for public-scalar callers, but
    // n and larger values are rejected instead of being reduced mod n to the identity point.
    multiplyUnsafe(scalar2) {
      if (!Fn.isValid(scalar2))
        throw new RangeError("invalid scalar: expected 0 <= sc < curve.n");
      if (scalar2 === _0n4)
        return Point2.ZERO;
      if (this.is0() || scalar2 === _1n4)
        return this;
      return wnaf.mulUnsafe(this, scalar2, normalize);
    }
    // Checks if point is of small order.
    // If you add something to small order point, you will have "dirty"
    // point with torsion component.
    // Clears cofactor and checks if the result is 0.
    isSmallOrder() {
      return this.clearCofactor().is0();
    }
    // Multiplies point by curve order and checks if the result is 0.
    // Returns `false` is the point is dirty.
    isTorsionFree() {
      return wnaf.mulUnsafe(this, CURVE.n).is0();
    }
    // Converts Extended point to default (x, y) coordinates.
    // Can accept precomputed Z^-1 - for example, from invertBatch.
    toAffine(invertedZ) {
      const p = this;
      let iz = invertedZ;
      if (iz != null && typeof iz !== "bigint")
        throw new TypeError('"invertedZ" expected bigint, got type=' + typeof iz);
      const { X, Y, Z } = p;
      const is0 = p.is0();
      if (iz == null)
        iz = is0 ? Fp2.create(_8n2) : Fp2.inv(Z);
      const x = Fp2.mul(X, iz);
      const y = Fp2.mul(Y, iz);
      const zz = Fp2.mul(Z, iz);
      if (is0)
        return { x: Fp2.ZERO, y: Fp2.ONE };
      if (!Fp2.eql(zz, Fp2.ONE))
        throw new Error("invZ was invalid");
      return { x, y };
    }
    clearCofactor() {
      if (cofactor === _1n4)
        return this;
      if (cofactor === _2n2)
        return this.double();
      if (cofactor === _4n3)
        return this.double().double();
      if (cofactor === _8n2)
        return this.double().double().double();
      return this.multiplyUnsafe(cofactor);
    }
    toBytes() {
      const { x, y } = this.toAffine();
      const bytes = Fp2.toBytes(y);
      bytes[bytes.length - 1] |= isOdd(x) ? 128 : 0;
      return bytes;
    }
    toHex() {
      return bytesToHex2(this.toBytes());
    }
    toString() {
      return `<Point ${this.is0() ? "ZERO" : this.toHex()}>`;
    }
  }
  const normalize = (points) => normalizeZ(Point2, points);
  const wnaf = new ScalarMultiplier(Point2, randomBytes4);
  if (wnaf.bits >= 6)
    Point2.BASE.precompute(6);
  Object.freeze(Point2.prototype);
  Object.freeze(Point2);
  return Point2;
}
function eddsa(Point2, cHash, eddsaOpts = {}) {
  validatePointCons(Point2);
  if (typeof cHash !== "function")
    throw new Error('"hash" function param is required');
  const hash2 = cHash;
  const opts = eddsaOpts;
  validateObject(opts, {}, {
    adjustScalarBytes: "function",
    randomBytes: "function",
    domain: "function",
    prehash: "function",
    zip215: "boolean",
    mapToCurve: "function",
    toMontgomery: "function",
    toMontgomerySecret: "function"
  });
  const prehash = _getOwnOption(opts, "prehash");
  const { BASE, Fp: Fp2, Fn } = Point2;
  if (!Fn.isLE)
    throw new RangeError("eddsa: Fn must be little-endian");
  const outputLen = hash2.outputLen;
  const expectedLen = 2 * Fp2.BYTES;
  if (outputLen !== void 0) {
    asafenumber(outputLen, "hash.outputLen");
    if (outputLen !== expectedLen)
      throw new Error(`hash.outputLen must be ${expectedLen}, got ${outputLen}`);
  }
  const randomBytes4 = _getOwnOption(opts, "randomBytes") ?? randomBytes2;
  const toMontgomery2 = _getOwnOption(opts, "toMontgomery");
  const toMontgomerySecret2 = _getOwnOption(opts, "toMontgomerySecret");
  const adjustScalarBytesOpt = _getOwnOption(opts, "adjustScalarBytes");
  const adjustScalarBytes2 = adjustScalarBytesOpt === void 0 ? (bytes) => bytes : adjustScalarBytesOpt;
  const domainOpt = _getOwnOption(opts, "domain");
  const domain = domainOpt === void 0 ? (data, ctx, phflag) => {
    abool2(phflag, "phflag");
    if (ctx.length || phflag)
      throw new Error("Contexts/pre-hash are not supported");
    return data;
  } : domainOpt;
  function modN_LE(hash3) {
    return Fn.create(bytesToNumberLE(hash3));
  }
  function getPrivateScalar(key) {
    const len = lengths.secretKey;
    abytes2(key, lengths.secretKey, "secretKey");
    const hashed = abytes2(hash2(key), 2 * len, "hashedSecretKey");
    const head = adjustScalarBytes2(hashed.slice(0, len));
    const prefix = hashed.slice(len, 2 * len);
    const scalar2 = modN_LE(head);
    return { head, prefix, scalar: scalar2 };
  }
  function getExtendedPublicKey(secretKey) {
    const { head, prefix, scalar: scalar2 } = getPrivateScalar(secretKey);
    const point = BASE.multiply(scalar2);
    const pointBytes = point.toBytes();
    return { head, prefix, scalar: scalar2, point, pointBytes };
  }
  function getPublicKey(secretKey) {
    return getExtendedPublicKey(secretKey).pointBytes;
  }
  function hashDomainToScalar(context = Uint8Array.of(), ...msgs) {
    const msg = concatBytes2(...msgs);
    return modN_LE(hash2(domain(msg, abytes2(context, void 0, "context"), !!prehash)));
  }
  function sign(msg, secretKey, options = {}) {
    validateObject(options, {}, {}, "options");
    msg = copyBytes(abytes2(msg, void 0, "message"));
    let context = _getOwnOption(options, "context");
    if (context !== void 0)
      context = copyBytes(abytes2(context, void 0, "context"));
    if (prehash)
      msg = prehash(msg);
    const { prefix, scalar: scalar2, pointBytes } = getExtendedPublicKey(secretKey);
    const r = hashDomainToScalar(context, prefix, msg);
    const R = BASE.multiply(r).toBytes();
    const k = hashDomainToScalar(context, R, pointBytes, msg);
    const s = Fn.create(r + k * scalar2);
    if (!Fn.isValid(s))
      throw new Error("sign failed: invalid s");
    const rs = concatBytes2(R, Fn.toBytes(s));
    return abytes2(rs, lengths.signature, "result");
  }
  const verifyOpts = {
    zip215: _getOwnOption(opts, "zip215")
  };
  function verify2(sig, msg, publicKey, options = verifyOpts) {
    validateObject(options);
    const context = _getOwnOption(options, "context");
    const zip215Option = _getOwnOption(options, "zip215");
    const zip215 = zip215Option === void 0 ? !!verifyOpts.zip215 : zip215Option;
    const len = lengths.signature;
    sig = copyBytes(abytes2(sig, len, "signature"));
    msg = abytes2(msg, void 0, "message");
    publicKey = copyBytes(abytes2(publicKey, lengths.publicKey, "publicKey"));
    if (zip215 !== void 0)
      abool2(zip215, "zip215");
    domain(Uint8Array.of(), context === void 0 ? Uint8Array.of() : abytes2(context, void 0, "context"), !!prehash);
    if (prehash)
      msg = prehash(msg);
    const mid = len / 2;
    const r = sig.subarray(0, mid);
    const s = bytesToNumberLE(sig.subarray(mid, len));
    let A, R, SB;
    try {
      A = Point2.fromBytes(publicKey, zip215);
      R = Point2.fromBytes(r, zip215);
      SB = BASE.multiplyUnsafe(s);
    } catch (error) {
      return false;
    }
    if (!zip215 && A.isSmallOrder())
      return false;
    const k = hashDomainToScalar(context, r, publicKey, msg);
    const RkA = R.add(A.multiplyUnsafe(k));
    return RkA.subtract(SB).clearCofactor().is0();
  }
  const _size = Fp2.BYTES;
  const lengths = {
    secretKey: _size,
    publicKey: _size,
    signature: 2 * _size,
    seed: _size
  };
  function randomSecretKey(seed) {
    seed = seed === void 0 ? randomBytes4(lengths.seed) : seed;
    return abytes2(seed, lengths.seed, "seed");
  }
  function isValidSecretKey(key) {
    return isBytes2(key) && key.length === lengths.secretKey;
  }
  function isValidPublicKey(key, zip215) {
    if (zip215 !== void 0)
      abool2(zip215, "zip215");
    try {
      return !!Point2.fromBytes(key, zip215 === void 0 ? verifyOpts.zip215 : zip215);
    } catch (error) {
      return false;
    }
  }
  const utils = {
    getExtendedPublicKey,
    randomSecretKey,
    isValidSecretKey,
    isValidPublicKey,
    /** Converts an Edwards public key to a companion Montgomery public key. */
    toMontgomery(publicKey) {
      if (toMontgomery2 === void 0)
        throw new Error("Montgomery conversion is not supported for this curve");
      return toMontgomery2(Point2.fromBytes(publicKey));
    },
    toMontgomerySecret(secretKey) {
      if (toMontgomerySecret2 === void 0)
        throw new Error("Montgomery conversion is not supported for this curve");
      return toMontgomerySecret2(secretKey);
    }
  };
  Object.freeze(lengths);
  Object.freeze(utils);
  return Object.freeze({
    keygen: createKeygen(randomSecretKey, getPublicKey),
    getPublicKey,
    sign,
    verify: verify2,
    utils,
    Point: Point2,
    lengths
  });
}

// node_modules/@noble/curves/ed25519.js
var _1n5 = /* @__PURE__ */ BigInt(1);
var _2n3 = /* @__PURE__ */ BigInt(2);
var _5n2 = /* @__PURE__ */ BigInt(5);
var _8n3 = /* @__PURE__ */ BigInt(8);
var ed25519_CURVE_p = /* @__PURE__ */ BigInt("0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed");
var ed25519_CURVE = /* @__PURE__ */ (() => ({
  p: ed25519_CURVE_p,
  n: BigInt("0x1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed"),
  h: _8n3,
  a: BigInt("0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffec"),
  d: BigInt("0x52036cee2b6ffe738cc740797779e89800700a4d4141d8ab75eb4dca135978a3"),
  Gx: BigInt("0x216936d3cd6e53fec0a4e231fdd6dc5c692cc7609525a7b2c9562d608f25d51a"),
  Gy: BigInt("0x6666666666666666666666666666666666666666666666666666666666666658")
}))();
function ed25519_pow_2_252_3(x) {
  const _10n = BigInt(10), _20n = BigInt(20), _40n = BigInt(40), _80n = BigInt(80);
  const P = ed25519_CURVE_p;
  const x2 = x * x % P;
  const b2 = x2 * x % P;
  const b4 = pow2(b2, _2n3, P) * b2 % P;
  const b5 = pow2(b4, _1n5, P) * x % P;
  const b10 = pow2(b5, _5n2, P) * b5 % P;
  const b20 = pow2(b10, _10n, P) * b10 % P;
  const b40 = pow2(b20, _20n, P) * b20 % P;
  const b80 = pow2(b40, _40n, P) * b40 % P;
  const b160 = pow2(b80, _80n, P) * b80 % P;
  const b240 = pow2(b160, _80n, P) * b80 % P;
  const b250 = pow2(b240, _10n, P) * b10 % P;
  const pow_p_5_8 = pow2(b250, _2n3, P) * x % P;
  return { pow_p_5_8, b2 };
}
function adjustScalarBytes(bytes) {
  bytes[0] &= 248;
  bytes[31] &= 127;
  bytes[31] |= 64;
  return bytes;
}
var ED25519_SQRT_M1 = /* @__PURE__ */ BigInt("19681161376707505956807079304988542015446066515923890162744021073123829784752");
function uvRatio(u, v) {
  const P = ed25519_CURVE_p;
  const v3 = mod(v * v * v, P);
  const v7 = mod(v3 * v3 * v, P);
  const pow3 = ed25519_pow_2_252_3(u * v7).pow_p_5_8;
  let x = mod(u * v3 * pow3, P);
  const vx2 = mod(v * x * x, P);
  const root1 = x;
  const root2 = mod(x * ED25519_SQRT_M1, P);
  const useRoot1 = vx2 === u;
  const useRoot2 = vx2 === mod(-u, P);
  const noRoot = vx2 === mod(-u * ED25519_SQRT_M1, P);
  if (useRoot1)
    x = root1;
  if (useRoot2 || noRoot)
    x = root2;
  if (isNegativeLE(x, P))
    x = mod(-x, P);
  return { isValid: useRoot1 || useRoot2, value: x };
}
var ed25519_Point = /* @__PURE__ */ edwards(ed25519_CURVE, { uvRatio });
var Fp = /* @__PURE__ */ (() => ed25519_Point.Fp)();
function toMontgomery(point) {
  const { y } = point;
  return Fp.toBytes(Fp.div(_1n5 + y, _1n5 - y));
}
function toMontgomerySecret(secretKey) {
  const size = ed25519_Point.Fp.BYTES;
  abytes(secretKey, size);
  return adjustScalarBytes(sha512(secretKey.subarray(0, size))).slice(0, size);
}
function ed(opts) {
  return eddsa(ed25519_Point, sha512, Object.assign({ adjustScalarBytes, toMontgomery, toMontgomerySecret, zip215: true }, opts));
}
var ed25519 = /* @__PURE__ */ ed({});

// src/crypto/hashes.ts
function sha256Hex(data) {
  return toHex(sha256(typeof data === "string" ? utf8(data) : data));
}

// src/crypto/edwards.ts
var Point = ed25519.Point;
var Scalars = Point.Fn;
function decodePoint(bytes) {
  try {
    return Point.fromBytes(bytes);
  } catch {
    return null;
  }
}
function decodeScalar(bytes) {
  const scalar2 = bytesToNumberLE(bytes);
  return bytes.length === 32 && scalar2 < Scalars.ORDER ? scalar2 : null;
}
function hashToScalar(bytes) {
  return Scalars.create(bytesToNumberLE(sha512(bytes)));
}

// src/crypto/ed25519.ts
var CHECKS_BEFORE_TABLE = 16;
var TABLE_WINDOW_BITS = 8;
var MAX_CACHED_KEYS = 64;
var base = Point.fromAffine(Point.BASE.toAffine());
var cachedKeys = /* @__PURE__ */ new Map();
var hasTables = false;
function keyPoint(publicKey) {
  const name2 = toHex(publicKey);
  let key = cachedKeys.get(name2);
  if (!key) {
    if (cachedKeys.size === MAX_CACHED_KEYS) cachedKeys.clear();
    const point = decodePoint(publicKey);
    key = { point: point?.isSmallOrder() ? null : point, checks: 0 };
    cachedKeys.set(name2, key);
  }
  if (++key.checks === CHECKS_BEFORE_TABLE) {
    key.point?.precompute(TABLE_WINDOW_BITS);
    if (!hasTables) base.precompute(TABLE_WINDOW_BITS);
    hasTables = true;
  }
  return key.point;
}
function verifyEd25519(publicKey, message, signature2) {
  const key = keyPoint(publicKey);
  const r = signature2.subarray(0, 32);
  const s = decodeScalar(signature2.subarray(32));
  if (key === null || s === null) return false;
  const h = hashToScalar(concatBytes(r, publicKey, message));
  const expected = base.multiplyUnsafe(s).subtract(key.multiplyUnsafe(h));
  return equalBytes(expected.toBytes(), r) && !expected.isSmallOrder();
}

// src/tlog/checkpoint.ts
var MAX_BYTES = 128 * 1024;
var MAX_SIGNATURES = 64;
var SIGNATURE_MARK = "\u2014 ";
var ED25519 = 1;
var isNoteText = (line) => /^[ -\ud7ff\ue000-\u{10ffff}]*$/u.test(line);
function isKeyName(name2) {
  return name2 !== "" && !name2.includes("+") && !hasWhiteSpace(name2) && isNoteText(name2);
}
function keyId({ name: name2, type, publicKey }) {
  return sha256(concatBytes(utf8(`${name2}
`), Uint8Array.of(type), publicKey)).subarray(0, 4);
}
function parseSignature(line) {
  const [name2 = "", encoded = "", ...more] = line.slice(SIGNATURE_MARK.length).split(" ");
  const bytes = fromBase64(encoded);
  if (!line.startsWith(SIGNATURE_MARK) || !isKeyName(name2) || !bytes || bytes.length < 5 || more.length > 0)
    return null;
  return { name: name2, keyId: bytes.subarray(0, 4), signature: bytes.subarray(4) };
}
function parseCheckpoint(text2) {
  if (text2.length > MAX_BYTES || utf8(text2).length > MAX_BYTES) return null;
  const lines = text2.split("\n");
  const blank = lines.indexOf("");
  if (lines.pop() !== "" || blank < 3 || !lines.every(isNoteText)) return null;
  const [origin = "", size = "", root2 = ""] = lines;
  const rootHash = fromBase64(root2);
  if (!/^(0|[1-9][0-9]{0,19})$/.test(size) || BigInt(size) >= 2n ** 64n || rootHash?.length !== 32)
    return null;
  const signatures = lines.slice(blank + 1).map(parseSignature);
  if (signatures.length < 1 || signatures.length > MAX_SIGNATURES || !signatures.every((each) => each !== null))
    return null;
  const body = `${lines.slice(0, blank).join("\n")}
`;
  return { origin, size: Number(size), exactSize: BigInt(size), rootHash, body, signatures };
}
function parseCheckpoints(text2) {
  const notes = [];
  for (const saved of text2.split(/[\r\n]/)) {
    const line = trim(saved, (char) => char === "\uFEFF" || hasWhiteSpace(char));
    if (line === "") continue;
    const last = notes.at(-1);
    if (last && line.startsWith(SIGNATURE_MARK)) last.signatures += `${line}
`;
    else if (last?.signatures === "") last.body += `${line}
`;
    else notes.push({ body: `${line}
`, signatures: "" });
  }
  const checkpoints = notes.map(({ body, signatures }) => parseCheckpoint(`${body}
${signatures}`));
  return checkpoints.length > 0 && checkpoints.every((each) => each !== null) ? checkpoints : null;
}
function signaturesOf(checkpoint, key) {
  const id = keyId(key);
  return checkpoint.signatures.filter((line) => line.name === key.name && equalBytes(line.keyId, id)).map((line) => line.signature);
}
function signatureBy(checkpoint, publicKey) {
  const signatures = signaturesOf(checkpoint, { name: checkpoint.origin, type: ED25519, publicKey });
  if (signatures.length === 0) return "none";
  return signatures.every((signature2) => verifyEd25519(publicKey, utf8(checkpoint.body), signature2)) ? "good" : "bad";
}

// src/json/canonical.ts
function canonical(value2) {
  if (typeof value2 !== "object" || value2 === null) return JSON.stringify(value2);
  if (Array.isArray(value2)) return `[${value2.map(canonical).join(",")}]`;
  const object = value2;
  const keys = Object.keys(object).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(object[key])}`).join(",")}}`;
}
var LONE_SURROGATE = /[\ud800-\udfff]/u;
function hasLoneSurrogate(value2) {
  if (typeof value2 === "string") return LONE_SURROGATE.test(value2);
  if (typeof value2 !== "object" || value2 === null) return false;
  return Object.entries(value2).some(([key, item]) => LONE_SURROGATE.test(key) || hasLoneSurrogate(item));
}

// src/crypto/pem.ts
var ED25519_SPKI_PREFIX = "302a300506032b6570032100";
function spkiPoint(der, prefix, length) {
  const start = prefix.length / 2;
  return der?.length === start + length && toHex(der.subarray(0, start)) === prefix ? der.subarray(start) : null;
}
function publicKeyFromPem(text2) {
  const block = text2.slice(text2.indexOf("-----BEGIN "));
  const body = /^-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/.exec(block)?.[1];
  return body === void 0 ? null : spkiPoint(fromBase64(body.replace(/[\t-\r ]/g, "")), ED25519_SPKI_PREFIX, 32);
}

// src/crypto/ssh.ts
function readStrings(bytes, count, trailing = 0) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const strings = [];
  let at = 0;
  while (strings.length < count && at + 4 <= bytes.length) {
    const end = at + 4 + view.getUint32(at);
    strings.push(bytes.subarray(at + 4, end));
    at = end;
  }
  return strings.length === count && at + trailing === bytes.length ? [...strings, bytes.subarray(at)] : null;
}
function writeStrings(...strings) {
  return concatBytes(
    ...strings.flatMap((string) => {
      const bytes = typeof string === "string" ? utf8(string) : string;
      const length = new Uint8Array(4);
      new DataView(length.buffer).setUint32(0, bytes.length);
      return [length, bytes];
    })
  );
}

// src/crypto/credentials.ts
var P256_SPKI_PREFIX = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
var SSH_CURVES = /* @__PURE__ */ new Map([
  ["ssh-ed25519", "ed25519"],
  ["sk-ssh-ed25519@openssh.com", "ed25519"],
  ["ecdsa-sha2-nistp256", "p256"],
  ["sk-ecdsa-sha2-nistp256@openssh.com", "p256"]
]);
function fitsCurve({ curve, point }) {
  return curve === "ed25519" ? point.length === 32 : point.length === 65 && point[0] === 4;
}
function sshKey(text2) {
  const [type = "", encoded = "", ...more] = text2.split(" ");
  const curve = SSH_CURVES.get(type);
  const blob2 = fromBase64(encoded);
  if (!curve || !blob2 || more.length > 0) return null;
  const start = curve === "p256" ? writeStrings(type, "nistp256") : writeStrings(type);
  const inToken = type.startsWith("sk-");
  const [point, application] = readStrings(blob2.subarray(start.length), inToken ? 2 : 1) ?? [];
  if (!point || !equalBytes(blob2.subarray(0, start.length), start) || !fitsCurve({ curve, point }))
    return null;
  return { type, curve, blob: blob2, point, application: inToken ? application : void 0 };
}
function passkeyKey(text2) {
  const der = fromBase64(text2);
  const edwards2 = spkiPoint(der, ED25519_SPKI_PREFIX, 32);
  if (edwards2) return { curve: "ed25519", point: edwards2 };
  const point = spkiPoint(der, P256_SPKI_PREFIX, 65);
  return point && fitsCurve({ curve: "p256", point }) ? { curve: "p256", point } : null;
}
function pointOf({ kind, publicKey, rpId, origin, handle }) {
  const stated = [rpId, origin, handle].filter((field) => field !== void 0).length;
  let key = null;
  if (kind === "ssh" && stated === 0) key = sshKey(publicKey);
  if (kind === "passkey" && stated === 3) key = passkeyKey(publicKey);
  return key?.point ?? null;
}
function credentialId(credential2) {
  const point = pointOf(credential2);
  return point && idOfPoint(point);
}
function idOfPoint(point) {
  return `cred_${sha256Hex(point).slice(0, 32)}`;
}

// src/format/time.ts
var MILLISECOND = 1000000n;
var SECOND = 1000n * MILLISECOND;
var RFC_3339 = /^(\d{4})-(\d\d)-(\d\d)[Tt]([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d+))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$/;
function parse(time2) {
  const match = RFC_3339.exec(time2);
  if (!match) return null;
  const part2 = (index) => Number(match[index] ?? 0);
  const date = /* @__PURE__ */ new Date(0);
  date.setUTCFullYear(part2(1), part2(2) - 1, part2(3));
  if (part2(1) === 0 || date.getUTCMonth() !== part2(2) - 1) return null;
  const offsetMinutes = (match[8] === "-" ? -1 : 1) * (part2(9) * 60 + part2(10));
  date.setUTCHours(part2(4), part2(5) - offsetMinutes, part2(6));
  return BigInt(date.getTime()) * MILLISECOND + BigInt((match[7] ?? "").slice(0, 9).padEnd(9, "0"));
}
var time = where(text, (value2) => parse(value2) !== null);
function instant(time2) {
  const parsed2 = parse(time2);
  if (parsed2 === null) throw new Error("A time was used before its shape was checked.");
  return parsed2;
}
function wholeMilliseconds(at) {
  return (at < 0n ? at - MILLISECOND + 1n : at) / MILLISECOND;
}
function earliest(first, ...others) {
  let least = first;
  for (const other of others) if (other < least) least = other;
  return least;
}
function latest(one, other) {
  return one > other ? one : other;
}
function showTime(at) {
  return new Date(Number(wholeMilliseconds(at))).toJSON() ?? "a time beyond the calendar";
}

// src/format/signed.ts
var GOVERNANCE = "governance-layer";
var hash = hex(64);
var signature = hex(128);
var keyRecord = open(
  {
    keyId: text,
    owner: text,
    publicKeyPem: where(text, (pem) => publicKeyFromPem(pem) !== null),
    registeredAt: time,
    expiresAt: time
  },
  { revokedAt: time }
);
var ledgerHead = open({ sequenceNumber: whole(), headHash: hash, capturedAt: time });
var seenEntry = closed({ sequenceNumber: whole(0), entryHash: hash });
function hashOf(value2) {
  return sha256Hex(canonical(value2));
}
function signatureHolds(document, publicKey) {
  const bytes = fromHex(document.signature);
  return bytes !== null && verifyEd25519(publicKey, utf8(canonical(without(document, "signature"))), bytes);
}

// src/format/consents.ts
var name = sized(1, 256);
var part = sized(1, 2048);
var credential = where(
  closed({ kind: oneOf("ssh", "passkey"), publicKey: part }, { rpId: part, origin: part, handle: part }),
  (value2) => credentialId(value2) !== null
);
var statement = (object) => object({
  format: oneOf("pfc-consent/1"),
  ledger: hash,
  purpose: oneOf("grant", "approve", "deny", "govern", "sign-in"),
  subjects: list(hash, 1, 256),
  person: name,
  nonce: hex(32),
  expiresAt: time
});
var blob = sized(0, 8192);
var consent = (object) => object(
  { statement: statement(object), credentialId: name, signature: blob },
  { authenticatorData: blob, clientData: blob }
);

// src/format/acts.ts
var LEDGER_FORMAT = "pfc-ledger/1";
var genesis = open({
  format: oneOf(LEDGER_FORMAT),
  origin: text,
  governanceKey: keyRecord,
  verifierVersion: text,
  clockSkewToleranceMs: whole(0),
  signerKeyId: text,
  signature
});
var revocation = { artifactId: text, revokedAt: time, reason: text, revokedBy: text };
var consent2 = consent(closed);
var act = { kind: text, ledgerHead, signerKeyId: text, signature };
var answer = {
  ...act,
  answerId: text,
  requestId: text,
  tokenId: text,
  action: text,
  target: text,
  payloadHash: hash,
  expiresAt: time,
  reason: text
};
var ACTS = {
  KEY_REGISTERED: open({ ...act, key: keyRecord }, { consent: consent2 }),
  KEY_REVOKED: open({ ...act, keyId: text, revokedAt: time, reason: text }),
  REVOCATION: open({ ...act, ...revocation }),
  CLOCK_RESET: open({ ...act, reason: text }, { notBefore: time, lastReset: seenEntry, consent: consent2 }),
  APPROVAL: open(answer),
  DENIAL: open(answer),
  PERSON_APPROVAL: open({ ...answer, consent: consent2 }, { lastDenial: seenEntry, lastCall: seenEntry }),
  PERSON_DENIAL: open({ ...answer, consent: consent2 }),
  CREDENTIAL_ADDED: closed(
    { ...act, person: name, admin: boolean, credential },
    { connectors: list(text), consent: consent2 }
  ),
  CREDENTIAL_REMOVED: open({ ...act, credentialId: text, reason: text, consent: consent2 }),
  PERSON_REQUIRED: closed({ ...act, survivors: list(hash), consent: consent2 }),
  ERASURE: closed({ ...act, calls: list(text, 1), reason: text }, { consent: consent2 })
};
function isActKind(kind) {
  return Object.hasOwn(ACTS, kind);
}
function isAnswer(act2) {
  return ["APPROVAL", "DENIAL", "PERSON_APPROVAL", "PERSON_DENIAL"].includes(act2.kind);
}
function consentOf(act2) {
  switch (act2.kind) {
    case "KEY_REVOKED":
    case "REVOCATION":
    case "APPROVAL":
    case "DENIAL":
      return void 0;
    default:
      return act2.consent;
  }
}
function idOfAct(act2) {
  switch (act2.kind) {
    case "KEY_REGISTERED":
      return act2.key.keyId;
    case "KEY_REVOKED":
      return act2.keyId;
    case "REVOCATION":
      return act2.artifactId;
    case "CLOCK_RESET":
      return "clock";
    case "CREDENTIAL_ADDED":
      return credentialId(act2.credential) ?? "";
    case "CREDENTIAL_REMOVED":
      return act2.credentialId;
    case "PERSON_REQUIRED":
      return "people";
    case "ERASURE":
      return "payloads";
    default:
      return act2.answerId;
  }
}

// src/terms/fields.ts
var MAX_VALUES = 1e3;
var isField = list(text, 0, 64);
function sameField(a = [], b = []) {
  return a.length === b.length && a.every((step, i) => step === b[i]);
}
var folding = (key) => isOld(key) ? foldCase(key).replace(/[_-]/g, "") : key;
function follow(step, value2) {
  if (step === "*") return Array.isArray(value2) ? value2 : null;
  if (!isObject(value2)) return null;
  const folded = folding(step);
  if (Object.keys(value2).some((key) => key !== step && folding(key) === folded)) return null;
  return Object.hasOwn(value2, step) ? [value2[step] ?? null] : [];
}
function readField(field, args, optional = false) {
  let values2 = [args];
  for (const step of field) {
    const next = [];
    for (const value2 of values2) {
      const found = follow(step, value2);
      if (!found || found.length === 0 && !optional || next.length + found.length > MAX_VALUES) return null;
      next.push(...found);
    }
    values2 = next;
  }
  return values2;
}

// src/terms/numbers.ts
function decimal(text2) {
  const [mantissa = "", exponent = "0"] = text2.replace(/^-/, "").split(/e/i);
  const [whole2 = "", fraction = ""] = mantissa.split(".");
  const significant = (whole2 + fraction).replace(/^0+/, "");
  if (significant === "") return { sign: 0, digits: "", point: 0n };
  return {
    sign: text2.startsWith("-") ? -1 : 1,
    digits: trimEnd(significant, (digit) => digit === "0"),
    point: BigInt(significant.length - fraction.length) + BigInt(exponent)
  };
}
function decimalOf(value2) {
  if (value2 instanceof ExactNumber) return decimal(value2.text);
  return Number.isFinite(value2) ? decimal(String(value2)) : null;
}
function nearestDouble(value2) {
  if (value2 instanceof ExactNumber) return Number(value2.text);
  return typeof value2 === "number" ? value2 : null;
}
function compare(a, b) {
  if (a.sign !== b.sign) return a.sign - b.sign;
  if (a.point !== b.point) return a.point < b.point ? -a.sign : a.sign;
  if (a.digits !== b.digits) return a.digits < b.digits ? -a.sign : a.sign;
  return 0;
}

// src/terms/amounts.ts
var WHOLE_DIGITS = 40n;
var FRACTION_DIGITS = 18n;
function isAmount(value2) {
  return typeof value2 === "string" && /^(0|[1-9][0-9]{0,39})(\.[0-9]{0,17}[1-9])?$/.test(value2);
}
var spareDigits = ({ digits, point }) => FRACTION_DIGITS + point - BigInt(digits.length);
var fits = (number2) => number2.sign >= 0 && number2.point <= WHOLE_DIGITS && spareDigits(number2) >= 0n;
var units = (number2) => BigInt(number2.digits) * 10n ** spareDigits(number2);
function amountUnits(amount) {
  return units(decimal(amount));
}
function amountOfField(field, args) {
  const values2 = readField(field, args);
  if (!values2) return null;
  let total = 0n;
  for (const number2 of values2.map(decimalOf)) {
    if (!number2 || !fits(number2)) return null;
    total += units(number2);
  }
  return total < 10n ** (WHOLE_DIGITS + FRACTION_DIGITS) ? total : null;
}

// src/terms/commands.ts
var WORD = /(?!=)(?:[\w@%+=:,./*?-]|(?<=[A-Za-z0-9])~|'[^']*'|"[^"$`\\!]*")+/y;
var NEXT_WORD = new RegExp(`[ 	]+(?:2>&1|2?>[ 	]*/dev/null|(${WORD.source}))`, "y");
var NEXT_COMMAND = new RegExp(String.raw`[ \t]*(?:&&|\|\||\|(?!\|)|;|\n)[ \t\n]*(${WORD.source})`, "y");
var FIRST_COMMAND = new RegExp(`[ 	
]*(${WORD.source})`, "y");
var END = /[ \t]*;?[ \t\n]*/y;
var QUOTED = /'[^']*'|"[^"]*"/g;
var ONLY_PLAIN_CHARACTERS = /^[\t\n -~\x80-\ud7ff\ue000-\u{10ffff}]*$/u;
var KEYWORDS = "case coproc do done elif else esac fi for function if in select then time until while".split(" ");
function scan(line) {
  let at = 0;
  function take(pattern) {
    pattern.lastIndex = at;
    const match = pattern.exec(line);
    if (match) at = pattern.lastIndex;
    return match;
  }
  const commands = [];
  for (let first = take(FIRST_COMMAND); first; first = take(NEXT_COMMAND)) {
    const words = [];
    for (let match = first; match; match = take(NEXT_WORD)) {
      if (match[1] !== void 0) words.push(match[1]);
    }
    commands.push(words);
  }
  take(END);
  return commands.length > 0 && at === line.length && ONLY_PLAIN_CHARACTERS.test(line) ? commands : null;
}
function wordValue(word) {
  return /[*?]/.test(word.replace(QUOTED, "")) ? null : word.replace(QUOTED, (quoted) => quoted.slice(1, -1));
}
function namesProgram([first]) {
  return !!first && !/=|^%/.test(first) && !KEYWORDS.includes(first);
}
function readEntry(text2) {
  const [written] = scan(text2) ?? [];
  if (!written) return null;
  const separators = text2.replace(QUOTED, "q").replace(new RegExp(WORD.source, "g"), "w");
  const open2 = written.length > 1 && written.at(-1) === "...";
  const own = open2 ? written.slice(0, -1) : written;
  const words = own.map(wordValue);
  const wellFormed = /^w( +w)*$/.test(separators) && !own.includes("...") && !words.includes(null);
  return wellFormed && namesProgram(words) ? { words, open: open2 } : null;
}
function covers(entry, command) {
  if (!entry || !entry.open && entry.words.length !== command.length) return false;
  return entry.words.every((word, i) => word === command[i]);
}
function runsOnly(line, operands) {
  const entries = operands.map(readEntry);
  const commands = scan(line)?.map((words) => words.map(wordValue));
  return commands?.every((command) => namesProgram(command) && entries.some((entry) => covers(entry, command))) ?? false;
}
function entryIsWithin(narrower, wider) {
  const inner = readEntry(narrower);
  const outer = readEntry(wider);
  return !!inner && !!outer && covers(outer, inner.words) && (outer.open || !inner.open);
}

// src/terms/doubts.ts
var SCHEME = /^[A-Za-z][A-Za-z0-9+.-]+:\/\//;
var SEPARATOR = /[/\\]/;
var LEAD = new RegExp(`^(?:[${WHITE_SPACE}'"]|\\./+)*`, "u");
var LOOK_ALIKES = Object.entries({
  ".": "2024 FE52 FF0E",
  "..": "2025 FE30",
  "...": "2026 FE19",
  "/": "FF0F",
  "\\": "FE68 FF3C",
  ";": "37E FE14 FE54 FF1B",
  '"': "FF02",
  "'": "FF07",
  "~": "FF5E",
  " ": "A0 2000-200A 202F 205F 3000"
}).map(([plain, list2]) => ({ plain, pattern: new RegExp(`[${codePoints(list2)}]`, "gu") }));
var SLASH_LOOK_ALIKES = new RegExp(`[${codePoints("A5 2044 20A9 2215 2216")}]`, "gu");
var lenientUtf8 = new TextDecoder("utf-8", { ignoreBOM: true });
function percentDecode(text2) {
  return text2.replace(/(?:%[0-9a-f]{2})+/gi, (run) => {
    const pairs = run.slice(1).split("%");
    return lenientUtf8.decode(Uint8Array.from(pairs, (pair) => Number.parseInt(pair, 16)));
  });
}
function decode(text2) {
  const twice = percentDecode(percentDecode(text2));
  return LOOK_ALIKES.reduce((decoded2, { plain, pattern }) => decoded2.replace(pattern, plain), twice);
}
var visibleForm = (text2) => withoutInvisible(decode(text2));
var bareForm = (text2) => visibleForm(text2).replace(/\$\w+|\$[@!]|%\w+%|[{}'"]|^[@+]/g, "");
var afterLead = (text2) => text2.replace(LEAD, "");
function climbs(text2) {
  return text2.split(SEPARATOR).some((part2) => {
    const unquoted = trim(trim(part2.split(";", 1).join("")), (char) => char === "'" || char === '"');
    return /^\.\.[. ]*$/.test(unquoted);
  });
}
function isDoubtful(text2) {
  const decoded2 = decode(text2);
  return SCHEME.test(text2) && /[?#]/.test(text2) || hasControl(decoded2) || climbs(decoded2);
}
function hasAlternatives(visible2) {
  const open2 = visible2.indexOf("{");
  const close = visible2.lastIndexOf("}");
  return open2 >= 0 && open2 < close && /,|\.\./.test(visible2.slice(open2, close));
}
function mayMatchParent(part2) {
  const within = (start, end) => part2.startsWith(start) && part2.endsWith(end);
  return within(".[", "]") || within("[", "].") || within("[", "]") && part2.includes("][");
}
function isRefusedByVersion2(text2) {
  const decoded2 = decode(text2);
  const visible2 = withoutInvisible(decoded2);
  const bare = bareForm(text2).replace(SLASH_LOOK_ALIKES, "/");
  return /[*?`]|[@+!$]\(|\$[{']/.test(visible2) || hasAlternatives(visible2) || /^[\u00ad\u2010\u2212\uff0d\uff1a]/.test(afterLead(decoded2)) || /%u[0-9a-f]{4}|%c[01]%|%[ef]0%8/i.test(text2) || decode(decoded2) !== decoded2 || climbs(bare) || bare.split(SEPARATOR).some(mayMatchParent);
}

// src/terms/paths.ts
var DRIVE = /^[A-Za-z]:[/\\]/;
var ROOT = new RegExp(`${SCHEME.source}[^/]*|${DRIVE.source}|^/{1,2}`);
var isName = (part2) => part2 !== "" && part2 !== ".";
function splitPath(text2) {
  const slashed = DRIVE.test(text2) ? text2.replaceAll("\\", "/") : text2;
  const root2 = ROOT.exec(slashed)?.[0] ?? "";
  return { root: root2, names: slashed.slice(root2.length).split("/").filter(isName) };
}
function readPath(text2, version) {
  if (text2 === "" || isDoubtful(text2) || trim(text2) !== text2) return null;
  if (text2.includes("\\") && !DRIVE.test(text2)) return null;
  const path = splitPath(text2);
  const relative = path.root === "" ? path.names : [];
  const [first = ""] = relative;
  if (/^[~$%'-]|[:"]/.test(first) || /^[~/\\]/.test(decode(first))) return null;
  if (version === 1) return path;
  const refused = isRefusedByVersion2(text2) || decode(text2).includes("|") || /^[/\\~!^-]/.test(bareForm(relative.join("/")));
  return refused ? null : path;
}
function isUnderAny(text2, folders, version) {
  const path = readPath(text2, version);
  const holdsPath = ({ root: root2, names }) => root2 === path?.root && names.every((name2, i) => name2 === path.names[i]);
  return folders.map(splitPath).some(holdsPath);
}

// src/terms/globs.ts
var HIDDEN_SEPARATOR = "a hidden separator";
var tokensOf = (pattern) => (pattern.match(/\*{2,}|./gsu) ?? []).map((token2) => token2.replace(/\*{3,}/, "**"));
function takes(wanted, given) {
  if (wanted === "**") return true;
  if (wanted !== "*" && wanted !== "?") return wanted === given;
  return given !== "/" && given !== "\\" && given !== "**" && (wanted === "*" || given !== "*");
}
function matchesTokens(pattern, given) {
  let reached = [true, ...given.map(() => false)];
  for (const wanted of tokensOf(pattern)) {
    const repeats = wanted.startsWith("*");
    const next = [repeats && reached[0] === true];
    for (const [i, token2] of given.entries()) {
      const advances = (repeats ? next[i] : reached[i]) === true && takes(wanted, token2);
      next.push(advances || repeats && reached[i + 1] === true);
    }
    if (!next.includes(true)) return false;
    reached = next;
  }
  return reached.at(-1) === true;
}
function matchesPattern(text2, pattern) {
  return matchesTokens(pattern, [...text2.replaceAll("*", "?")]);
}
function traitsOf(text2) {
  const visible2 = visibleForm(text2);
  const start = afterLead(visible2);
  const traits = {
    "a root": /^[/\\]/.test(start),
    "a drive's own folder": /^[A-Za-z]:/.test(start) && !DRIVE.test(start),
    "a backslash": text2.includes("\\") && !DRIVE.test(text2),
    "no name": /(^|[/\\])\.?$/.test(visible2),
    [HIDDEN_SEPARATOR]: visible2.split(SEPARATOR).length > text2.split(SEPARATOR).length
  };
  return [
    ...[..."-:!^~$%@+"].filter((char) => start.startsWith(char)),
    ...[..."[{|"].filter((char) => visible2.includes(char)),
    ...Object.entries(traits).flatMap(([trait, has]) => has ? [trait] : [])
  ];
}
function allowedTraits(pattern) {
  return [
    ...traitsOf(pattern.replace(/\*{2,}/g, "/")),
    ...pattern.includes("**") ? [HIDDEN_SEPARATOR] : []
  ];
}
function allowsAll(pattern, traits) {
  return traits.every((trait) => allowedTraits(pattern).includes(trait));
}
function matchesAnyGlob(text2, patterns, version) {
  if (isDoubtful(text2) || version === 2 && isRefusedByVersion2(text2)) return false;
  const traits = version === 2 ? traitsOf(text2) : [];
  return patterns.some((pattern) => allowsAll(pattern, traits) && matchesPattern(text2, pattern));
}
function globIsWithin(narrower, wider, version) {
  return matchesTokens(wider, tokensOf(narrower)) && (version === 1 || allowsAll(wider, allowedTraits(narrower)));
}

// src/terms/hosts.ts
var NAME = String.raw`[a-z0-9_-]+(?:\.[a-z0-9_-]+)*`;
var ADDRESS = String.raw`\[[0-9a-f:]+\]`;
var PORT = "(?::([1-9][0-9]{0,4}))?";
var URL_FORM = new RegExp(String.raw`^http(s?)://(${NAME}|${ADDRESS})${PORT}(?:[/?#][^ \\]*)?$`, "i");
var EMAIL_FORM = new RegExp(String.raw`^(?![.-])[\w'+=.-]+@(${NAME})$`, "i");
var HOST_OPERAND = new RegExp(String.raw`^((?:\*\.)?${NAME}|${ADDRESS})${PORT}$`);
var DOMAIN_OPERAND = new RegExp(String.raw`^(?:\*\.)?${NAME}$`);
var isHostOperand = (text2) => HOST_OPERAND.test(text2);
var isDomainOperand = (text2) => DOMAIN_OPERAND.test(text2);
function standsFor(operand, name2) {
  return operand === name2 || operand.startsWith("*.") && name2.endsWith(operand.slice(1));
}
function readUrl(text2) {
  const [, secure, host, port] = URL_FORM.exec(text2) ?? [];
  if (host === void 0 || !isPrintable(text2)) return null;
  const usualPort = secure ? "443" : "80";
  return { host: host.toLowerCase(), port: port ?? usualPort, usualPort };
}
function domainOf(address) {
  return EMAIL_FORM.exec(address)?.[1]?.toLowerCase() ?? null;
}
function isAtAnyHost(text2, operands) {
  const url = readUrl(text2);
  if (!url) return false;
  return operands.some((operand) => {
    const [, host = "", port = url.usualPort] = HOST_OPERAND.exec(operand) ?? [];
    return standsFor(host, url.host) && port === url.port;
  });
}
function isAtAnyDomain(text2, operands) {
  const domain = domainOf(text2);
  return domain !== null && operands.some((operand) => standsFor(operand, domain));
}

// src/terms/exclusions.ts
var isShortText = sized(0, 4096);
function spelling(text2) {
  const decoded2 = decode(text2);
  return hasControl(decoded2) || !isOld(decoded2) ? null : foldCase(withoutInvisible(decoded2)).replace(/['"]/g, "");
}
function spelledForm(text2, version) {
  const path = readPath(text2, version);
  const root2 = path && spelling(path.root);
  const rest = path && spelling(path.names.join("/"));
  return root2 === null || rest === null ? null : { root: root2, names: rest.split(SEPARATOR).filter(isName) };
}
function trimmed({ root: root2, names }) {
  const trimName = (name2) => trimEnd(trimStart(name2.split(/[:;]/, 1).join("")), (char) => char === "." || hasWhiteSpace(char));
  return { root: root2, names: names.map(trimName).filter((name2) => name2 !== "") };
}
var isUncertain = (text2) => /[$[{\ufffd]|~[0-9]|%[A-Za-z_]/.test(text2);
var comparable = (a, b) => a.root === b.root || DRIVE.test(a.root) && DRIVE.test(b.root);
var writeOut = ({ root: root2, names }) => root2 + (root2 === "" || root2.endsWith("/") ? "" : "/") + names.join("/");
function isExcludedValue(operand) {
  return isShortText(operand) ? spelling(operand) !== null : ["number", "boolean"].includes(typeof operand);
}
function isExcludedFolder(operand) {
  return !!spelledForm(operand, 2)?.root;
}
function isExcludedGlob(operand) {
  const form = spelledForm(operand, 1);
  return form !== null && !/[*?]/.test(form.root);
}
function isOutsideValue(value2, operand) {
  if (typeof operand === "boolean") return value2 === !operand;
  if (typeof operand === "number") return (nearestDouble(value2) ?? operand) !== operand;
  const [a, b] = [value2, operand].map((text2) => isShortText(text2) ? spelling(text2) : null);
  return typeof a === "string" && typeof b === "string" && trim(a) !== trim(b);
}
function isOutsideFolder(text2, operand) {
  const [path, folder] = [spelledForm(text2, 2), spelledForm(operand, 2)].map((form) => form && trimmed(form));
  if (!path || !folder || !comparable(path, folder)) return false;
  if (path.root !== folder.root) return true;
  const differing = path.names.find((name2, i) => i < folder.names.length && name2 !== folder.names[i]);
  return differing === void 0 ? path.names.length < folder.names.length : !isUncertain(differing);
}
function isOutsideGlob(text2, operand) {
  const path = spelledForm(text2, 2);
  const pattern = spelledForm(operand, 1);
  if (!path || !pattern || isUncertain(writeOut(path))) return false;
  const rootsFit = operand.startsWith("**") ? !operand.includes("/") || path.root !== "" : comparable(path, pattern);
  const readings = [writeOut(path), writeOut(trimmed(path)), `${writeOut(trimmed(path))}/`];
  return rootsFit && !matchesPattern(text2, operand) && !readings.some((form) => matchesPattern(form, writeOut(pattern)));
}
function isOutsideHost(text2, operand) {
  const host = readUrl(text2)?.host;
  return host !== void 0 && !/^\[|(^|\.)([0-9]+|0x[0-9a-f]*)$/.test(host) && !standsFor(operand, host);
}
function isOutsideDomain(text2, operand) {
  const domain = domainOf(text2);
  return domain !== null && !standsFor(operand, domain);
}

// src/terms/tests.ts
var isOperandText = sized(1, 4096);
function sameValue(a, b) {
  if (b === void 0) return false;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameValue(item, b[i]));
  if (isObject(a)) {
    if (!isObject(b) || Object.keys(a).length !== Object.keys(b).length) return false;
    return Object.entries(a).every(([key, item]) => Object.hasOwn(b, key) && sameValue(item, b[key]));
  }
  const [x, y] = [decimalOf(a), decimalOf(b)];
  return x && y ? compare(x, y) === 0 : a === b;
}
function bound(upper, strict) {
  function keeps(value2, operand) {
    const number2 = decimalOf(value2);
    const order = number2 && compare(number2, decimal(operand));
    return order !== null && (order === 0 ? !strict : order < 0 === upper);
  }
  return {
    bound: { upper, strict },
    hasVersion2: true,
    operandCount: [1, 1],
    isOperand: (operand) => typeof operand === "string" && operand !== "-0" && isAmount(operand.replace(/^-/, "")),
    passes: (value2, operands, version) => operands.some(
      (operand) => keeps(value2, operand) && (version === 1 || keeps(nearestDouble(value2), operand))
    )
  };
}
function onText(isOperand, passes, isWithin) {
  return {
    isOperand: (operand, version) => isOperandText(operand) && isOperand(operand, version),
    passes: (value2, operands, version) => isShortText(value2) && passes(value2, operands, version),
    narrows: (own, parents, version) => own.every((inner) => parents.some((outer) => isWithin(inner, outer, version)))
  };
}
var includesAll = (values2, wanted) => wanted.every((a) => values2.some((b) => sameValue(a, b)));
function textExclusion(isOperand, isOutside) {
  return {
    isOperand: (operand, version) => isOperandText(operand) && isOperand(operand, version),
    passes: (value2, operands) => isShortText(value2) && operands.every((operand) => isOutside(value2, operand)),
    narrows: includesAll
  };
}
var isFolder = (text2, version) => readPath(text2, version) !== null;
var folderIsWithin = (narrower, wider, version) => isUnderAny(narrower, [wider], version);
var nameIsWithin = (narrower, wider) => standsFor(wider, narrower);
var tests = {
  oneOf: {
    isOperand: () => true,
    passes: (value2, operands) => operands.some((operand) => sameValue(value2, operand))
  },
  atMost: bound(true, false),
  below: bound(true, true),
  atLeast: bound(false, false),
  above: bound(false, true),
  under: { ...onText(isFolder, isUnderAny, folderIsWithin), hasVersion2: true },
  glob: { ...onText(() => true, matchesAnyGlob, globIsWithin), hasVersion2: true },
  host: onText(isHostOperand, isAtAnyHost, nameIsWithin),
  domain: onText(isDomainOperand, isAtAnyDomain, nameIsWithin),
  runs: onText((text2) => readEntry(text2) !== null, runsOnly, entryIsWithin),
  only: {
    operandCount: [0, 256],
    isOperand: isOperandText,
    passes: (value2, operands) => isObject(value2) && Object.keys(value2).every((key) => operands.includes(key)),
    narrows: (own, parents) => includesAll(parents, own)
  },
  notOneOf: {
    isOperand: isExcludedValue,
    passes: (value2, operands) => operands.every((operand) => isOutsideValue(value2, operand)),
    narrows: includesAll
  },
  notUnder: textExclusion(isExcludedFolder, isOutsideFolder),
  notGlob: textExclusion(isExcludedGlob, isOutsideGlob),
  notHost: textExclusion(isDomainOperand, isOutsideHost),
  notDomain: textExclusion(isDomainOperand, isOutsideDomain)
};
var TESTS = tests;

// src/terms/constraints.ts
var isJson = (value2) => value2 !== void 0;
var constraintFields = (object) => object(
  { test: oneOf(...Object.keys(TESTS)), values: list(isJson, 0, 256) },
  { target: text, field: isField, optional: boolean, version: whole() }
);
function operandsFit({ test, values: values2, version = 1 }) {
  const { hasVersion2, operandCount: [least, most] = [1, 256], isOperand } = TESTS[test];
  const counted2 = least <= values2.length && values2.length <= most;
  return counted2 && (version === 1 || version === 2 && !!hasVersion2) && values2.every((operand) => isOperand(operand, version));
}
function valuePasses({ test, values: values2, version = 1 }, value2) {
  return TESTS[test].passes(value2, values2, version);
}
function constraintHolds(constraint2, args) {
  const values2 = readField(constraint2.field ?? [], args, constraint2.optional);
  return values2?.every((value2) => valuePasses(constraint2, value2)) ?? false;
}

// src/format/grants.ts
var subject = (object) => object({ issuer: name, id: name });
var freshnessBound = open({ maxAgeMs: number, riskClass: oneOf("HIGH", "MEDIUM", "LOW") });
function term(fields, fits2) {
  const isKnown = fields(closed);
  return (object) => where(fields(object), (value2) => !isKnown(value2) || fits2(value2));
}
var constraint = term(constraintFields, operandsFit);
var budget = (object) => object({ limit: isAmount }, { target: text, field: isField, periodMs: whole(1) });
var approvalRule = term(
  (object) => object(
    { approvers: list(text, 1, 256), quorum: whole(1) },
    {
      target: text,
      field: isField,
      above: isAmount,
      unless: constraint(object),
      after: object({ target: text, withinMs: whole(1) })
    }
  ),
  (rule) => rule.quorum <= new Set(rule.approvers).size && [rule.above, rule.unless, rule.after].filter((condition) => condition !== void 0).length <= 1 && rule.unless?.target === void 0 && Boolean(rule.field?.length) === (rule.above !== void 0)
);
var terms = (object) => ({
  constraints: list(constraint(object), 0, 256),
  budgets: list(budget(object), 0, 256),
  approvals: list(approvalRule(object), 0, 256),
  holderKeyId: text,
  maxDepth: whole(0, 16)
});
var privatePolicy = (object) => object({
  format: oneOf("pfc-private-policy/1"),
  commitment: hash,
  rows: list(hash),
  nullifierKey: hash,
  approverKeyId: text,
  approverKey: hash
});
var rootExtensions = (object) => object(
  {},
  {
    ...terms(object),
    origin: text,
    privatePolicy: privatePolicy(object),
    group: name,
    replaces: object({ receiptId: text, keepsTotals: boolean }),
    pins: list(object({ target: text, definitionHash: hash })),
    recipient: object({ agentId: text }, { bearerHash: hash, callerName: text, subject: subject(object) }),
    consent: consent(object)
  }
);
var tokenExtensions = (object) => object(
  {},
  {
    ...terms(object),
    parent: object({ tokenId: text, tokenHash: hash }),
    bearerHash: hash,
    callerName: name,
    subagent: name,
    subject: subject(object)
  }
);
var knownRootExtensions = rootExtensions(closed);
var knownTokenExtensions = tokenExtensions(closed);
var grant = {
  permittedActions: list(text),
  permittedTargets: list(text),
  issuedAt: time,
  expiresAt: time,
  signature
};
var root = open(
  {
    ...grant,
    artifactType: oneOf("HumanAuthReceipt"),
    receiptId: text,
    authorizedAgent: text,
    authority: open({ grantedBy: text, issuedAt: time }),
    usagePolicy: oneOf("SINGLE_USE", "MULTI_USE"),
    issuerKeyId: text
  },
  { maxUses: whole(0), extensions: rootExtensions(open) }
);
var token = open(
  {
    ...grant,
    artifactType: oneOf("DelegationToken"),
    tokenId: text,
    issuer: open({ agentId: text, keyId: text, parentReceiptId: text, parentReceiptHash: hash }),
    delegatee: open({ agentId: text, keyId: text }),
    freshnessBound
  },
  { extensions: tokenExtensions(open) }
);
function binds(term2, target) {
  return term2.target === void 0 || term2.target === target;
}
function isSameSubject(one, other) {
  return one?.issuer === other?.issuer && one?.id === other?.id;
}

// src/format/receipts.ts
var policyProof = (object) => object({
  notAfter: whole(0),
  commitments: object({
    agent: hash,
    connector: hash,
    tool: hash,
    resource: hash,
    amount: hash,
    nonce: hash,
    deadline: hash,
    approved: hash
  }),
  agentBlinding: hash,
  nullifier: hash,
  proof: text
});
var callExtensions = (object) => object(
  {},
  {
    caller: oneOf("none", "local", "bearer", "holder"),
    subject: subject(object),
    retryOf: text,
    continues: object({ receiptId: text, leg: whole(2, 16), inputHash: hash }),
    spent: list(object({ field: isField, amount: isAmount })),
    approvals: list(text, 0, 256),
    holderSignature: signature,
    policyProof: policyProof(object),
    runBy: oneOf("client"),
    definitionHash: hash
  }
);
var resultExtensions = (object) => object({}, { unfinished: boolean });
var knownCallExtensions = callExtensions(closed);
var knownResultExtensions = resultExtensions(closed);
var receipt = { receiptId: text, executingAgent: text, executingAgentKeyId: text, signature };
var call = open(
  {
    ...receipt,
    artifactType: oneOf("BoundaryReceipt"),
    root: open({ receiptId: text, receiptHash: hash }),
    delegation: open({ tokenId: text, tokenHash: hash }),
    requestedAction: text,
    requestedTarget: text,
    payloadHash: hash,
    nonce: text,
    status: oneOf("PRE_EFFECT", "BLOCKED"),
    verification: open({
      result: oneOf("PASS", "FAIL"),
      verifiedAt: time,
      ledgerHead,
      freshnessBound,
      policyHash: hash,
      errors: list(text)
    }),
    issuedAt: time
  },
  { idempotencyKey: text, extensions: callExtensions(open) }
);
var result = open(
  {
    ...receipt,
    artifactType: oneOf("ExecutionResultReceipt"),
    boundaryReceiptId: text,
    boundaryReceiptHash: hash,
    observedRequest: open({ action: text, target: text, payloadHash: hash }),
    outcome: oneOf("SUCCESS", "FAILURE"),
    resultHash: hash,
    startedAt: time,
    completedAt: time
  },
  { extensions: resultExtensions(open) }
);
function isAllowed(call2) {
  return call2.status === "PRE_EFFECT";
}
function isFollowUp(call2) {
  return call2.extensions?.retryOf !== void 0 || call2.extensions?.continues !== void 0;
}
function requestKey(tokenId, { action, target, payloadHash }) {
  return hashOf([tokenId, action, target, payloadHash]);
}
function requestOf(call2) {
  return { action: call2.requestedAction, target: call2.requestedTarget, payloadHash: call2.payloadHash };
}
function isSameRequest(one, other) {
  return one.action === other.action && one.target === other.target && one.payloadHash === other.payloadHash;
}

// src/format/entries.ts
var envelope = where(
  open(
    {
      sequenceNumber: whole(0),
      prevHash: hash,
      kind: text,
      refId: text,
      refHash: hash,
      recordedAt: time,
      entryHash: hash
    },
    { payload: where(anything, (payload) => payload !== null) }
  ),
  (value2) => !hasLoneSurrogate(value2)
);
var broken = (message) => fault("CHAIN_INTEGRITY_VIOLATION", message);
var malformed = (message) => fault("MALFORMED_ARTIFACT", message);
var hasItsHash = (entry) => hashOf(without(entry, "entryHash")) === entry.entryHash;
function readEntry2(envelope2, readPayload) {
  const { sequenceNumber: position, prevHash, entryHash, kind, refId } = envelope2;
  const faults = [];
  if (hasItsHash(envelope2)) refuseIfNewer(envelope2);
  else faults.push(broken("its entryHash is not its hash"));
  const content = readPayload(envelope2, faults);
  return {
    position,
    prevHash,
    entryHash,
    kind,
    refId,
    recordedAt: instant(envelope2.recordedAt),
    faults,
    content
  };
}
function refuseIfNewer({ kind, payload }) {
  if (kind !== "GENESIS" && kind !== "ARTIFACT_PUT" && !isActKind(kind)) {
    throw new Unjudgeable(`an entry of the kind '${kind}' needs a newer verifier`);
  }
  const format = kind === "GENESIS" && isObject(payload) ? payload.format : void 0;
  if (text(format) && format !== LEDGER_FORMAT)
    throw new Unjudgeable(`the format '${format}' needs a newer verifier`);
}
var readOwnPayload = (envelope2, faults) => {
  const { kind, refId, refHash } = envelope2;
  const payload = envelope2.payload;
  const payloadHash = payload === void 0 ? "" : hashOf(payload);
  if (payloadHash !== refHash) faults.push(broken("its refHash is not the hash of its payload"));
  const reject = (why) => void faults.push(why);
  const accept = (id, content) => {
    if (id !== refId) faults.push(broken("its refId is not the id of its payload"));
    return content;
  };
  if (!isObject(payload)) return reject(broken("it has no payload"));
  if (kind === "ARTIFACT_PUT") {
    const artifact = readArtifact(payload, payloadHash, refId);
    return accept(artifact.id, artifact);
  }
  if (kind === "GENESIS") {
    if (!genesis(payload)) return reject(malformed("its payload lacks the fields or types of GENESIS"));
    return accept("genesis", { type: "genesis", genesis: payload });
  }
  if (!isActKind(kind)) return reject(broken(`there is no kind '${kind}'`));
  if (!ACTS[kind](payload)) return reject(malformed(`its payload lacks the fields or types of ${kind}`));
  if (payload.kind !== kind) return reject(broken(`its payload was not signed as ${kind}`));
  const act2 = payload;
  return accept(idOfAct(act2), { type: "act", act: act2 });
};
function readArtifact(value2, hash2, refId) {
  function readable(type, id, signed, known) {
    const hasUnknownExtension = signed.extensions !== void 0 && !known(signed.extensions);
    const document = hasUnknownExtension ? { ...signed, extensions: void 0 } : signed;
    return { type, id, hash: hash2, signed, document, hasUnknownExtension };
  }
  if (call(value2)) return readable("call", value2.receiptId, value2, knownCallExtensions);
  if (result(value2)) return readable("result", value2.receiptId, value2, knownResultExtensions);
  if (token(value2)) return readable("token", value2.tokenId, value2, knownTokenExtensions);
  if (root(value2)) return readable("root", value2.receiptId, value2, knownRootExtensions);
  return {
    type: "malformed",
    id: refId,
    why: "it lacks the fields or types of a root, token, call or result"
  };
}

// src/format/bundle.ts
var BUNDLE_FORMAT = "pfc-bundle/1";
var disclosed = closed({}, { payload: anything, input: anything, result: anything, opening: anything });
var bundleFile = closed(
  {
    format: oneOf(BUNDLE_FORMAT),
    receiptId: text,
    entries: list(envelope),
    proof: list(text),
    checkpoint: text
  },
  { heads: list(seenEntry), disclosed }
);
function readBundle(value2) {
  if (!bundleFile(value2)) return "it lacks the fields or types of a bundle, or has others";
  const { receiptId, heads = [], disclosed: disclosed2 = {} } = value2;
  const entries = value2.entries.map((each) => readEntry2(each, readOwnPayload));
  const positions = entries.map(({ position }) => position);
  if (positions[0] !== 0) return "it does not begin with the ledger's first entry";
  if (positions.some((position, index) => position <= (positions[index - 1] ?? -1)))
    return "its entries are out of order";
  const listed = [...positions, ...heads.map((head) => head.sequenceNumber)];
  if (new Set(listed).size < listed.length) return "it lists one entry twice";
  const proof = value2.proof.map(fromBase64);
  if (!proof.every((hash2) => hash2?.length === 32))
    return "its proof is not a list of hashes in base64";
  const checkpoint = parseCheckpoint(value2.checkpoint);
  if (checkpoint === null) return "its checkpoint cannot be read";
  return { receiptId, entries, heads, proof, checkpoint, disclosed: disclosed2 };
}

// node_modules/@noble/hashes/sha3.js
var SHA3_IOTA = /* @__PURE__ */ (() => {
  const t = new Int32Array(48);
  for (let round = 0, R = 1; round < 24; round++) {
    for (let j = 0; j < 7; j++) {
      R = (R << 1 ^ (R >> 7) * 113) & 255;
      if (R & 2) {
        if (j === 0)
          t[round] ^= 1;
        else
          t[round + 24] ^= 1 << (1 << j - 1) - 1;
      }
    }
  }
  return t;
})();
var SHA3_SCRATCH = /* @__PURE__ */ new Int32Array(50);
var rotl = (x, s) => x << s | x >>> 32 - s;
function keccakP1600BI(s, rounds) {
  const t = SHA3_SCRATCH;
  let v;
  let c0, c1, c2, c3, c4;
  let c5, c6, c7, c8, c9;
  let d0, d1, d2, d3, d4;
  let d5, d6, d7, d8, d9;
  let e0, e1, e2, e3, e4;
  c0 = s[0] ^ s[10] ^ s[20] ^ s[30] ^ s[40];
  c1 = s[1] ^ s[11] ^ s[21] ^ s[31] ^ s[41];
  c2 = s[2] ^ s[12] ^ s[22] ^ s[32] ^ s[42];
  c3 = s[3] ^ s[13] ^ s[23] ^ s[33] ^ s[43];
  c4 = s[4] ^ s[14] ^ s[24] ^ s[34] ^ s[44];
  c5 = s[5] ^ s[15] ^ s[25] ^ s[35] ^ s[45];
  c6 = s[6] ^ s[16] ^ s[26] ^ s[36] ^ s[46];
  c7 = s[7] ^ s[17] ^ s[27] ^ s[37] ^ s[47];
  c8 = s[8] ^ s[18] ^ s[28] ^ s[38] ^ s[48];
  c9 = s[9] ^ s[19] ^ s[29] ^ s[39] ^ s[49];
  const start = 24 - rounds;
  for (let round = start & ~1; round < 24; round++) {
    if (round < start)
      t.set(s);
    else {
      const a = s, b = t;
      d0 = rotl(c3, 1) ^ c8;
      d1 = c2 ^ c9;
      d2 = rotl(c5, 1) ^ c0;
      d3 = c4 ^ c1;
      d4 = rotl(c7, 1) ^ c2;
      d5 = c6 ^ c3;
      d6 = rotl(c9, 1) ^ c4;
      d7 = c8 ^ c5;
      d8 = rotl(c1, 1) ^ c6;
      d9 = c0 ^ c7;
      e0 = a[0] ^ d0;
      e1 = rotl(a[12] ^ d2, 22);
      e2 = rotl(a[25] ^ d5, 22);
      e3 = rotl(a[37] ^ d7, 11);
      e4 = rotl(a[48] ^ d8, 7);
      v = e0 ^ e1 & e2 ^ SHA3_IOTA[round];
      b[0] = v;
      c0 = v;
      v = e1 ^ ~e2 & e3;
      b[2] = v;
      c2 = v;
      v = ~e2 ^ (e3 | e4);
      b[4] = v;
      c4 = v;
      v = e3 ^ e4 & e0;
      b[6] = v;
      c6 = v;
      v = e4 ^ (e0 | e1);
      b[8] = v;
      c8 = v;
      e0 = rotl(a[6] ^ d6, 14);
      e1 = rotl(a[18] ^ d8, 10);
      e2 = rotl(a[21] ^ d1, 2);
      e3 = rotl(a[33] ^ d3, 23);
      e4 = rotl(a[45] ^ d5, 31);
      v = e0 ^ e1 & e2;
      b[10] = v;
      c0 ^= v;
      v = e1 ^ (e2 | e3);
      b[12] = v;
      c2 ^= v;
      v = e2 ^ (~e3 | e4);
      b[14] = v;
      c4 ^= v;
      v = e3 ^ e4 & e0;
      b[16] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[18] = v;
      c8 ^= v;
      e0 = rotl(a[3] ^ d3, 1);
      e1 = rotl(a[14] ^ d4, 3);
      e2 = rotl(a[27] ^ d7, 13);
      e3 = rotl(a[38] ^ d8, 4);
      e4 = rotl(a[40] ^ d0, 9);
      v = e0 ^ e1 & e2;
      b[20] = v;
      c0 ^= v;
      v = e1 ^ (e2 | e3);
      b[22] = v;
      c2 ^= v;
      v = e2 ^ e3 & e4;
      b[24] = v;
      c4 ^= v;
      v = e3 ^ (e4 | ~e0);
      b[26] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[28] = v;
      c8 ^= v;
      e0 = rotl(a[9] ^ d9, 14);
      e1 = rotl(a[10] ^ d0, 18);
      e2 = rotl(a[22] ^ d2, 5);
      e3 = rotl(a[35] ^ d5, 8);
      e4 = rotl(a[46] ^ d6, 28);
      v = e0 ^ (e1 | e2);
      b[30] = v;
      c0 ^= v;
      v = e1 ^ e2 & ~e3;
      b[32] = v;
      c2 ^= v;
      v = e2 ^ e3 & e4;
      b[34] = v;
      c4 ^= v;
      v = e3 ^ (e4 | e0);
      b[36] = v;
      c6 ^= v;
      v = e4 ^ e0 & e1;
      b[38] = v;
      c8 ^= v;
      e0 = rotl(a[4] ^ d4, 31);
      e1 = rotl(a[17] ^ d7, 28);
      e2 = rotl(a[29] ^ d9, 20);
      e3 = rotl(a[31] ^ d1, 21);
      e4 = rotl(a[42] ^ d2, 1);
      v = e0 ^ e1 & e2;
      b[40] = v;
      c0 ^= v;
      v = e1 ^ (e2 | ~e3);
      b[42] = v;
      c2 ^= v;
      v = e2 ^ (e3 | e4);
      b[44] = v;
      c4 ^= v;
      v = e3 ^ e4 & e0;
      b[46] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[48] = v;
      c8 ^= v;
      e0 = a[1] ^ d1;
      e1 = rotl(a[13] ^ d3, 22);
      e2 = rotl(a[24] ^ d4, 21);
      e3 = rotl(a[36] ^ d6, 10);
      e4 = rotl(a[49] ^ d9, 7);
      v = e0 ^ e1 & e2 ^ SHA3_IOTA[round + 24];
      b[1] = v;
      c1 = v;
      v = e1 ^ ~e2 & e3;
      b[3] = v;
      c3 = v;
      v = ~e2 ^ (e3 | e4);
      b[5] = v;
      c5 = v;
      v = e3 ^ e4 & e0;
      b[7] = v;
      c7 = v;
      v = e4 ^ (e0 | e1);
      b[9] = v;
      c9 = v;
      e0 = rotl(a[7] ^ d7, 14);
      e1 = rotl(a[19] ^ d9, 10);
      e2 = rotl(a[20] ^ d0, 1);
      e3 = rotl(a[32] ^ d2, 22);
      e4 = rotl(a[44] ^ d4, 30);
      v = e0 ^ e1 & e2;
      b[11] = v;
      c1 ^= v;
      v = e1 ^ (e2 | e3);
      b[13] = v;
      c3 ^= v;
      v = e2 ^ (~e3 | e4);
      b[15] = v;
      c5 ^= v;
      v = e3 ^ e4 & e0;
      b[17] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[19] = v;
      c9 ^= v;
      e0 = a[2] ^ d2;
      e1 = rotl(a[15] ^ d5, 3);
      e2 = rotl(a[26] ^ d6, 12);
      e3 = rotl(a[39] ^ d9, 4);
      e4 = rotl(a[41] ^ d1, 9);
      v = e0 ^ e1 & e2;
      b[21] = v;
      c1 ^= v;
      v = e1 ^ (e2 | e3);
      b[23] = v;
      c3 ^= v;
      v = e2 ^ e3 & e4;
      b[25] = v;
      c5 ^= v;
      v = e3 ^ (e4 | ~e0);
      b[27] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[29] = v;
      c9 ^= v;
      e0 = rotl(a[8] ^ d8, 13);
      e1 = rotl(a[11] ^ d1, 18);
      e2 = rotl(a[23] ^ d3, 5);
      e3 = rotl(a[34] ^ d4, 7);
      e4 = rotl(a[47] ^ d7, 28);
      v = e0 ^ (e1 | e2);
      b[31] = v;
      c1 ^= v;
      v = e1 ^ e2 & ~e3;
      b[33] = v;
      c3 ^= v;
      v = e2 ^ e3 & e4;
      b[35] = v;
      c5 ^= v;
      v = e3 ^ (e4 | e0);
      b[37] = v;
      c7 ^= v;
      v = e4 ^ e0 & e1;
      b[39] = v;
      c9 ^= v;
      e0 = rotl(a[5] ^ d5, 31);
      e1 = rotl(a[16] ^ d6, 27);
      e2 = rotl(a[28] ^ d8, 19);
      e3 = rotl(a[30] ^ d0, 20);
      e4 = rotl(a[43] ^ d3, 1);
      v = e0 ^ e1 & e2;
      b[41] = v;
      c1 ^= v;
      v = e1 ^ (e2 | ~e3);
      b[43] = v;
      c3 ^= v;
      v = e2 ^ (e3 | e4);
      b[45] = v;
      c5 ^= v;
      v = e3 ^ e4 & e0;
      b[47] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[49] = v;
      c9 ^= v;
    }
    round++;
    {
      const a = t, b = s;
      d0 = rotl(c3, 1) ^ c8;
      d1 = c2 ^ c9;
      d2 = rotl(c5, 1) ^ c0;
      d3 = c4 ^ c1;
      d4 = rotl(c7, 1) ^ c2;
      d5 = c6 ^ c3;
      d6 = rotl(c9, 1) ^ c4;
      d7 = c8 ^ c5;
      d8 = rotl(c1, 1) ^ c6;
      d9 = c0 ^ c7;
      e0 = a[0] ^ d0;
      e1 = rotl(a[12] ^ d2, 22);
      e2 = rotl(a[25] ^ d5, 22);
      e3 = rotl(a[37] ^ d7, 11);
      e4 = rotl(a[48] ^ d8, 7);
      v = e0 ^ e1 & e2 ^ SHA3_IOTA[round];
      b[0] = v;
      c0 = v;
      v = e1 ^ ~e2 & e3;
      b[2] = v;
      c2 = v;
      v = ~e2 ^ (e3 | e4);
      b[4] = v;
      c4 = v;
      v = e3 ^ e4 & e0;
      b[6] = v;
      c6 = v;
      v = e4 ^ (e0 | e1);
      b[8] = v;
      c8 = v;
      e0 = rotl(a[6] ^ d6, 14);
      e1 = rotl(a[18] ^ d8, 10);
      e2 = rotl(a[21] ^ d1, 2);
      e3 = rotl(a[33] ^ d3, 23);
      e4 = rotl(a[45] ^ d5, 31);
      v = e0 ^ e1 & e2;
      b[10] = v;
      c0 ^= v;
      v = e1 ^ (e2 | e3);
      b[12] = v;
      c2 ^= v;
      v = e2 ^ (~e3 | e4);
      b[14] = v;
      c4 ^= v;
      v = e3 ^ e4 & e0;
      b[16] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[18] = v;
      c8 ^= v;
      e0 = rotl(a[3] ^ d3, 1);
      e1 = rotl(a[14] ^ d4, 3);
      e2 = rotl(a[27] ^ d7, 13);
      e3 = rotl(a[38] ^ d8, 4);
      e4 = rotl(a[40] ^ d0, 9);
      v = e0 ^ e1 & e2;
      b[20] = v;
      c0 ^= v;
      v = e1 ^ (e2 | e3);
      b[22] = v;
      c2 ^= v;
      v = e2 ^ e3 & e4;
      b[24] = v;
      c4 ^= v;
      v = e3 ^ (e4 | ~e0);
      b[26] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[28] = v;
      c8 ^= v;
      e0 = rotl(a[9] ^ d9, 14);
      e1 = rotl(a[10] ^ d0, 18);
      e2 = rotl(a[22] ^ d2, 5);
      e3 = rotl(a[35] ^ d5, 8);
      e4 = rotl(a[46] ^ d6, 28);
      v = e0 ^ (e1 | e2);
      b[30] = v;
      c0 ^= v;
      v = e1 ^ e2 & ~e3;
      b[32] = v;
      c2 ^= v;
      v = e2 ^ e3 & e4;
      b[34] = v;
      c4 ^= v;
      v = e3 ^ (e4 | e0);
      b[36] = v;
      c6 ^= v;
      v = e4 ^ e0 & e1;
      b[38] = v;
      c8 ^= v;
      e0 = rotl(a[4] ^ d4, 31);
      e1 = rotl(a[17] ^ d7, 28);
      e2 = rotl(a[29] ^ d9, 20);
      e3 = rotl(a[31] ^ d1, 21);
      e4 = rotl(a[42] ^ d2, 1);
      v = e0 ^ e1 & e2;
      b[40] = v;
      c0 ^= v;
      v = e1 ^ (e2 | ~e3);
      b[42] = v;
      c2 ^= v;
      v = e2 ^ (e3 | e4);
      b[44] = v;
      c4 ^= v;
      v = e3 ^ e4 & e0;
      b[46] = v;
      c6 ^= v;
      v = e4 ^ (e0 | e1);
      b[48] = v;
      c8 ^= v;
      e0 = a[1] ^ d1;
      e1 = rotl(a[13] ^ d3, 22);
      e2 = rotl(a[24] ^ d4, 21);
      e3 = rotl(a[36] ^ d6, 10);
      e4 = rotl(a[49] ^ d9, 7);
      v = e0 ^ e1 & e2 ^ SHA3_IOTA[round + 24];
      b[1] = v;
      c1 = v;
      v = e1 ^ ~e2 & e3;
      b[3] = v;
      c3 = v;
      v = ~e2 ^ (e3 | e4);
      b[5] = v;
      c5 = v;
      v = e3 ^ e4 & e0;
      b[7] = v;
      c7 = v;
      v = e4 ^ (e0 | e1);
      b[9] = v;
      c9 = v;
      e0 = rotl(a[7] ^ d7, 14);
      e1 = rotl(a[19] ^ d9, 10);
      e2 = rotl(a[20] ^ d0, 1);
      e3 = rotl(a[32] ^ d2, 22);
      e4 = rotl(a[44] ^ d4, 30);
      v = e0 ^ e1 & e2;
      b[11] = v;
      c1 ^= v;
      v = e1 ^ (e2 | e3);
      b[13] = v;
      c3 ^= v;
      v = e2 ^ (~e3 | e4);
      b[15] = v;
      c5 ^= v;
      v = e3 ^ e4 & e0;
      b[17] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[19] = v;
      c9 ^= v;
      e0 = a[2] ^ d2;
      e1 = rotl(a[15] ^ d5, 3);
      e2 = rotl(a[26] ^ d6, 12);
      e3 = rotl(a[39] ^ d9, 4);
      e4 = rotl(a[41] ^ d1, 9);
      v = e0 ^ e1 & e2;
      b[21] = v;
      c1 ^= v;
      v = e1 ^ (e2 | e3);
      b[23] = v;
      c3 ^= v;
      v = e2 ^ e3 & e4;
      b[25] = v;
      c5 ^= v;
      v = e3 ^ (e4 | ~e0);
      b[27] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[29] = v;
      c9 ^= v;
      e0 = rotl(a[8] ^ d8, 13);
      e1 = rotl(a[11] ^ d1, 18);
      e2 = rotl(a[23] ^ d3, 5);
      e3 = rotl(a[34] ^ d4, 7);
      e4 = rotl(a[47] ^ d7, 28);
      v = e0 ^ (e1 | e2);
      b[31] = v;
      c1 ^= v;
      v = e1 ^ e2 & ~e3;
      b[33] = v;
      c3 ^= v;
      v = e2 ^ e3 & e4;
      b[35] = v;
      c5 ^= v;
      v = e3 ^ (e4 | e0);
      b[37] = v;
      c7 ^= v;
      v = e4 ^ e0 & e1;
      b[39] = v;
      c9 ^= v;
      e0 = rotl(a[5] ^ d5, 31);
      e1 = rotl(a[16] ^ d6, 27);
      e2 = rotl(a[28] ^ d8, 19);
      e3 = rotl(a[30] ^ d0, 20);
      e4 = rotl(a[43] ^ d3, 1);
      v = e0 ^ e1 & e2;
      b[41] = v;
      c1 ^= v;
      v = e1 ^ (e2 | ~e3);
      b[43] = v;
      c3 ^= v;
      v = e2 ^ (e3 | e4);
      b[45] = v;
      c5 ^= v;
      v = e3 ^ e4 & e0;
      b[47] = v;
      c7 ^= v;
      v = e4 ^ (e0 | e1);
      b[49] = v;
      c9 ^= v;
    }
  }
}
function unshuffle32(x) {
  let t = (x ^ x >>> 1) & 572662306;
  x ^= t ^ t << 1;
  t = (x ^ x >>> 2) & 202116108;
  x ^= t ^ t << 2;
  t = (x ^ x >>> 4) & 15728880;
  x ^= t ^ t << 4;
  t = (x ^ x >>> 8) & 65280;
  return x ^ t ^ t << 8;
}
function shuffle32(x) {
  let t = (x ^ x >>> 8) & 65280;
  x ^= t ^ t << 8;
  t = (x ^ x >>> 4) & 15728880;
  x ^= t ^ t << 4;
  t = (x ^ x >>> 2) & 202116108;
  x ^= t ^ t << 2;
  t = (x ^ x >>> 1) & 572662306;
  return x ^ t ^ t << 1;
}
function toBI(s, words) {
  for (let i = 0; i < words; i += 2) {
    const lo = unshuffle32(s[i]);
    const hi = unshuffle32(s[i + 1]);
    s[i] = lo & 65535 | hi << 16;
    s[i + 1] = lo >>> 16 | hi & 4294901760;
  }
}
function fromBI(s, words) {
  for (let i = 0; i < words; i += 2) {
    const ev = s[i];
    const od = s[i + 1];
    s[i] = shuffle32(ev & 65535 | od << 16);
    s[i + 1] = shuffle32(ev >>> 16 | od & 4294901760);
  }
}
function flipLC(s) {
  s[2] = ~s[2];
  s[3] = ~s[3];
  s[14] = ~s[14];
  s[15] = ~s[15];
  s[16] = ~s[16];
  s[17] = ~s[17];
  s[28] = ~s[28];
  s[29] = ~s[29];
  s[34] = ~s[34];
  s[35] = ~s[35];
  s[44] = ~s[44];
  s[45] = ~s[45];
}
function wipeScratch() {
  for (let i = 0; i < 50; i++)
    SHA3_SCRATCH[i] = 0;
}
function keccakP1600(s, rounds) {
  toBI(s, 50);
  flipLC(s);
  keccakP1600BI(s, rounds);
  flipLC(s);
  fromBI(s, 50);
  wipeScratch();
}
var setBytes = Uint8Array.prototype.set;
var checkRounds = (rounds) => {
  anumber(rounds, "rounds");
  if (rounds < 1 || rounds > 24)
    throw new Error('"rounds" expected integer 1..24');
};
function keccakP(s, rounds = 24) {
  if (!(s instanceof Uint32Array))
    throw new TypeError('"s" expected Uint32Array(50), got type=' + typeof s);
  if (s.length !== 50)
    throw new RangeError('"s" expected Uint32Array(50), got length=' + s.length);
  checkRounds(rounds);
  keccakP1600(_i32(s), rounds);
}

// node_modules/@noble/post-quantum/utils.js
var abytesDoc = abytes;
var randomBytes3 = randomBytes;
function aobject2(value2, title = "object") {
  if (value2 === null || typeof value2 !== "object" || Array.isArray(value2) || Object.prototype.toString.call(value2) !== "[object Object]")
    throw new TypeError(title === "object" ? "expected valid options object" : `"${title}" expected object, got type=${typeof value2}`);
  return value2;
}
function equalBytes2(a, b) {
  a = abytes(a);
  b = abytes(b);
  if (a.length !== b.length)
    return false;
  let diff = 0;
  for (let i = 0; i < a.length; i++)
    diff |= a[i] ^ b[i];
  return diff === 0;
}
function copyBytes2(bytes) {
  return new Uint8Array(abytes(bytes));
}
function validateOpts(opts) {
  if (isBytes(opts))
    throw new TypeError('"opts" expected object, got Uint8Array');
  if (ArrayBuffer.isView(opts))
    throw new TypeError('"opts" expected object, got ArrayBuffer view');
  aobject2(opts, "opts");
}
var hasOwn2 = (o, k) => Object.prototype.hasOwnProperty.call(o, k);
function getOwnOption(opts, key) {
  if (hasOwn2(opts, key))
    return opts[key];
  if (!(key in opts))
    return void 0;
  for (let p = Object.getPrototypeOf(opts); p !== null; p = Object.getPrototypeOf(p)) {
    if (!hasOwn2(p, key))
      continue;
    if (p === Object.prototype)
      return void 0;
    throw new TypeError(`"${key}" option must be an own property`);
  }
  return void 0;
}
var VER_OPT_KEYS = /* @__PURE__ */ Object.freeze([
  "context"
]);
var SIG_OPT_KEYS = /* @__PURE__ */ Object.freeze([
  "context",
  "extraEntropy"
]);
function checkOptKeys(opts, allowed) {
  validateOpts(opts);
  for (const k of Object.keys(opts)) {
    if (allowed.includes(k))
      continue;
    if (opts[k] === void 0)
      continue;
    throw new TypeError('unexpected option "' + String(k) + '"; expected one of: ' + allowed.join(", "));
  }
  const normalized = /* @__PURE__ */ Object.create(null);
  for (const k of allowed) {
    const v = getOwnOption(opts, k);
    if (v !== void 0)
      normalized[k] = v;
  }
  return Object.freeze(normalized);
}
function validateVerOpts(opts, allowed = VER_OPT_KEYS) {
  const normalized = checkOptKeys(opts, allowed);
  if (normalized.context !== void 0)
    abytes(normalized.context, void 0, "opts.context");
  return normalized;
}
function validateSigOpts(opts, allowed = SIG_OPT_KEYS) {
  const normalized = checkOptKeys(opts, allowed);
  if (normalized.context !== void 0)
    abytes(normalized.context, void 0, "opts.context");
  if (normalized.extraEntropy !== false && normalized.extraEntropy !== void 0)
    abytes(normalized.extraEntropy, void 0, "opts.extraEntropy");
  return normalized;
}
function cleanBytes(...list2) {
  for (const t of list2) {
    if (Array.isArray(t))
      for (const b of t)
        b.fill(0);
    else
      t.fill(0);
  }
}
var EMPTY = /* @__PURE__ */ Uint8Array.of();
function getMessage(msg, ctx = EMPTY) {
  abytes(msg, void 0, "msg");
  abytes(ctx, void 0, "ctx");
  if (ctx.length > 255)
    throw new RangeError("context should be 255 bytes or less");
  return concatBytes(new Uint8Array([0, ctx.length]), ctx, msg);
}
var oidNistP = /* @__PURE__ */ Uint8Array.from([6, 9, 96, 134, 72, 1, 101, 3, 4, 2]);
var XOF_OID_OUTPUT_LEN = /* @__PURE__ */ (() => ({
  "060960864801650304020b": 32,
  // id-shake128, SHAKE128(M, 256)
  "060960864801650304020c": 64
  // id-shake256, SHAKE256(M, 512)
}))();
function checkHash(hash2, requiredStrength = 0) {
  if (typeof hash2 !== "function" || typeof hash2.create !== "function")
    throw new TypeError('"hash" expected hash function, got type=' + typeof hash2);
  ahash(hash2);
  anumber(requiredStrength, "requiredStrength");
  const oid = hash2.oid;
  abytes(oid, void 0, "hash.oid");
  if (!equalBytes2(oid.subarray(0, 10), oidNistP))
    throw new Error('"hash.oid" is invalid: expected NIST hash');
  const xofLen = XOF_OID_OUTPUT_LEN[bytesToHex(oid)];
  if (xofLen !== void 0 && hash2.outputLen !== xofLen) {
    throw new Error("Pre-hash XOF output length must be " + xofLen + " bytes for this OID, got: " + hash2.outputLen);
  }
  const collisionResistance = hash2.outputLen * 8 / 2;
  if (requiredStrength > collisionResistance) {
    throw new Error("Pre-hash security strength too low: " + collisionResistance + ", required: " + requiredStrength);
  }
}
function getMessagePrehash(hash2, msg, ctx = EMPTY) {
  checkHash(hash2);
  abytes(msg, void 0, "msg");
  abytes(ctx, void 0, "ctx");
  if (ctx.length > 255)
    throw new RangeError("context should be 255 bytes or less");
  const { outputLen, oid } = hash2;
  const hashed = abytes(hash2(msg), outputLen, "hash(msg)");
  return concatBytes(new Uint8Array([1, ctx.length]), ctx, oid, hashed);
}

// node_modules/@noble/post-quantum/ml-dsa.js
var INTERNAL_SIG_OPT_KEYS = /* @__PURE__ */ Object.freeze([
  "extraEntropy",
  "externalMu"
]);
var INTERNAL_VER_OPT_KEYS = /* @__PURE__ */ Object.freeze(["externalMu"]);
function validateInternalOpts(opts, allowed) {
  const normalized = checkOptKeys(opts, allowed);
  if (normalized.externalMu !== void 0)
    abool(normalized.externalMu, "opts.externalMu");
  return normalized;
}
var N = 256;
var Q = 8380417;
var Q_HALF = 4190208;
var ROOT_OF_UNITY = 1753;
var F = 8347681;
var F_S = -32736;
var D = 13;
var T0_BIAS = 4096;
var GAMMA1_17 = 131072;
var GAMMA1_19 = 524288;
var GAMMA2_1 = Math.floor((Q - 1) / 88) | 0;
var GAMMA2_2 = Math.floor((Q - 1) / 32) | 0;
var PARAMS = /* @__PURE__ */ (() => Object.freeze({
  2: Object.freeze({
    K: 4,
    L: 4,
    D,
    GAMMA1: 2 ** 17,
    GAMMA2: GAMMA2_1,
    TAU: 39,
    ETA: 2,
    OMEGA: 80
  }),
  3: Object.freeze({
    K: 6,
    L: 5,
    D,
    GAMMA1: 2 ** 19,
    GAMMA2: GAMMA2_2,
    TAU: 49,
    ETA: 4,
    OMEGA: 55
  }),
  5: Object.freeze({
    K: 8,
    L: 7,
    D,
    GAMMA1: 2 ** 19,
    GAMMA2: GAMMA2_2,
    TAU: 60,
    ETA: 2,
    OMEGA: 75
  })
}))();
var NTT_TABLES = /* @__PURE__ */ (() => {
  const pows = new Int32Array(N);
  pows[0] = 1;
  for (let i = 1; i < N; i++)
    pows[i] = pows[i - 1] * ROOT_OF_UNITY % Q;
  const zetasS = new Int32Array(N);
  const zetasF = new Float64Array(N);
  for (let i = 0; i < N; i++) {
    let brv = 0;
    for (let b = 0, x = i; b < 8; b++, x >>= 1)
      brv = brv << 1 | x & 1;
    const z = pows[brv];
    const zs = z > Q_HALF ? z - Q : z;
    zetasS[i] = zs;
    zetasF[i] = zs / Q;
  }
  const z1Raw = pows[128];
  const z1fRaw = z1Raw * F % Q;
  const z1fS = z1fRaw > Q_HALF ? z1fRaw - Q : z1fRaw;
  return { zetasS, zetasF, z1fS, z1fF: z1fS / Q, invQ: 1 / Q, fF: F_S / Q };
})();
function nttForward(a, off) {
  const { zetasS, zetasF } = NTT_TABLES;
  let k = 0;
  for (let len = 128; len >= 2; len >>= 2) {
    const half = len >> 1, step = len << 1;
    for (let start = 0; start < N; start += step) {
      const z0 = zetasS[++k], z0F = zetasF[k], k1 = k << 1;
      const z1 = zetasS[k1], z1F = zetasF[k1], z2 = zetasS[k1 + 1], z2F = zetasF[k1 + 1];
      for (let j = off + start, end = off + start + half; j < end; j++) {
        const j1 = j + half, j2 = j + len, j3 = j2 + half;
        const x0 = a[j], x1 = a[j1], x2 = a[j2], x3 = a[j3];
        const t2 = Math.imul(x2, z0) - Math.imul(x2 * z0F | 0, Q) | 0;
        const t3 = Math.imul(x3, z0) - Math.imul(x3 * z0F | 0, Q) | 0;
        const y0 = x0 + t2 | 0, y2 = x0 - t2 | 0, y1 = x1 + t3 | 0, y3 = x1 - t3 | 0;
        const u1 = Math.imul(y1, z1) - Math.imul(y1 * z1F | 0, Q) | 0;
        const u3 = Math.imul(y3, z2) - Math.imul(y3 * z2F | 0, Q) | 0;
        a[j] = y0 + u1 | 0;
        a[j1] = y0 - u1 | 0;
        a[j2] = y2 + u3 | 0;
        a[j3] = y2 - u3 | 0;
      }
    }
    k += N / len;
  }
}
function nttInverse(a, off) {
  const { zetasS, zetasF, z1fS, z1fF, fF } = NTT_TABLES;
  for (let len = 1; len < 64; len <<= 2) {
    const dbl = len << 1, step = len << 2;
    for (let start = 0, kp = 128 / len - 1; start < N; start += step, kp--) {
      const kR = kp << 1, kL = kR + 1;
      const zL2 = zetasS[kL], zLF2 = zetasF[kL], zR2 = zetasS[kR], zRF2 = zetasF[kR];
      const zP = zetasS[kp], zPF = zetasF[kp];
      for (let j = off + start, end = off + start + len; j < end; j++) {
        const j1 = j + len, j2 = j + dbl, j3 = j2 + len;
        const x0 = a[j], x1 = a[j1], x2 = a[j2], x3 = a[j3];
        const y0 = x0 + x1 | 0, d0 = x1 - x0 | 0;
        const y1 = Math.imul(d0, zL2) - Math.imul(d0 * zLF2 | 0, Q) | 0;
        const y2 = x2 + x3 | 0, d1 = x3 - x2 | 0;
        const y3 = Math.imul(d1, zR2) - Math.imul(d1 * zRF2 | 0, Q) | 0;
        a[j] = y0 + y2 | 0;
        const d2 = y2 - y0 | 0;
        a[j2] = Math.imul(d2, zP) - Math.imul(d2 * zPF | 0, Q) | 0;
        a[j1] = y1 + y3 | 0;
        const d3 = y3 - y1 | 0;
        a[j3] = Math.imul(d3, zP) - Math.imul(d3 * zPF | 0, Q) | 0;
      }
    }
  }
  const zL = zetasS[3], zLF = zetasF[3], zR = zetasS[2], zRF = zetasF[2];
  for (let j = off, end = off + 64; j < end; j++) {
    const j1 = j + 64, j2 = j + 128, j3 = j + 192;
    const x0 = a[j], x1 = a[j1], x2 = a[j2], x3 = a[j3];
    const y0 = x0 + x1 | 0, d0 = x1 - x0 | 0;
    const y1 = Math.imul(d0, zL) - Math.imul(d0 * zLF | 0, Q) | 0;
    const y2 = x2 + x3 | 0, d1 = x3 - x2 | 0;
    const y3 = Math.imul(d1, zR) - Math.imul(d1 * zRF | 0, Q) | 0;
    const s0 = y0 + y2 | 0, d2 = y2 - y0 | 0;
    a[j] = Math.imul(s0, F_S) - Math.imul(s0 * fF | 0, Q) | 0;
    a[j2] = Math.imul(d2, z1fS) - Math.imul(d2 * z1fF | 0, Q) | 0;
    const s1 = y1 + y3 | 0, d3 = y3 - y1 | 0;
    a[j1] = Math.imul(s1, F_S) - Math.imul(s1 * fF | 0, Q) | 0;
    a[j3] = Math.imul(d3, z1fS) - Math.imul(d3 * z1fF | 0, Q) | 0;
  }
}
function mulNTTInto(dst, a, aOff, b) {
  const { invQ } = NTT_TABLES;
  for (let i = 0; i < N; i++) {
    const ai = a[aOff + i];
    const bi = b[i];
    const q = ai * bi * invQ | 0;
    dst[i] = Math.imul(ai, bi) - Math.imul(q, Q) | 0;
  }
}
function polyChknormCentered(p, off, B) {
  let bad = 0;
  for (let i = off; i < off + N; i++) {
    const v = p[i];
    const m = v >> 31;
    const abs = (v ^ m) - m;
    bad |= B - 1 - abs >> 31;
  }
  return bad !== 0;
}
function polyCenter(p) {
  for (let c = 0; c < N; c++) {
    let t = p[c];
    t = t + (t >> 31 & Q) | 0;
    p[c] = t - (Q_HALF - t >> 31 & Q) | 0;
  }
}
function power2RoundInto(t1, t0, t, s2, s2Off) {
  for (let c = 0; c < N; c++) {
    let v = t[c] + s2[s2Off + c] | 0;
    v = v + (v >> 31 & Q) | 0;
    v = v + (v >> 31 & Q) | 0;
    v = v - (Q - 1 - v >> 31 & Q) | 0;
    const r1 = v + 4095 >> D;
    t1[c] = r1;
    t0[c] = v - (r1 << D);
  }
}
function packT1(out, outOff, p) {
  for (let i = 0; i < 64; i++) {
    const j = i << 2, o = outOff + i * 5;
    const t0 = p[j], t1 = p[j + 1], t2 = p[j + 2], t3 = p[j + 3];
    out[o] = t0;
    out[o + 1] = t0 >> 8 | t1 << 2;
    out[o + 2] = t1 >> 6 | t2 << 4;
    out[o + 3] = t2 >> 4 | t3 << 6;
    out[o + 4] = t3 >> 2;
  }
}
function unpackT1(out, src, srcOff) {
  for (let i = 0; i < 64; i++) {
    const j = i << 2, o = srcOff + i * 5;
    const b0 = src[o], b1 = src[o + 1], b2 = src[o + 2], b3 = src[o + 3], b4 = src[o + 4];
    out[j] = b0 | (b1 & 3) << 8;
    out[j + 1] = b1 >> 2 | (b2 & 15) << 6;
    out[j + 2] = b2 >> 4 | (b3 & 63) << 4;
    out[j + 3] = b3 >> 6 | b4 << 2;
  }
}
function packT0(out, outOff, p) {
  for (let i = 0; i < 32; i++) {
    const j = i << 3, o = outOff + i * 13;
    const t0 = T0_BIAS - p[j], t1 = T0_BIAS - p[j + 1], t2 = T0_BIAS - p[j + 2], t3 = T0_BIAS - p[j + 3], t4 = T0_BIAS - p[j + 4], t5 = T0_BIAS - p[j + 5], t6 = T0_BIAS - p[j + 6], t7 = T0_BIAS - p[j + 7];
    out[o] = t0;
    out[o + 1] = t0 >> 8 | t1 << 5;
    out[o + 2] = t1 >> 3;
    out[o + 3] = t1 >> 11 | t2 << 2;
    out[o + 4] = t2 >> 6 | t3 << 7;
    out[o + 5] = t3 >> 1;
    out[o + 6] = t3 >> 9 | t4 << 4;
    out[o + 7] = t4 >> 4;
    out[o + 8] = t4 >> 12 | t5 << 1;
    out[o + 9] = t5 >> 7 | t6 << 6;
    out[o + 10] = t6 >> 2;
    out[o + 11] = t6 >> 10 | t7 << 3;
    out[o + 12] = t7 >> 5;
  }
}
function unpackT0(out, outOff, src, srcOff) {
  for (let i = 0; i < 32; i++) {
    const j = outOff + (i << 3), o = srcOff + i * 13;
    const b0 = src[o], b1 = src[o + 1], b2 = src[o + 2], b3 = src[o + 3], b4 = src[o + 4], b5 = src[o + 5], b6 = src[o + 6], b7 = src[o + 7], b8 = src[o + 8], b9 = src[o + 9], b10 = src[o + 10], b11 = src[o + 11], b12 = src[o + 12];
    out[j] = T0_BIAS - (b0 | (b1 & 31) << 8);
    out[j + 1] = T0_BIAS - (b1 >> 5 | b2 << 3 | (b3 & 3) << 11);
    out[j + 2] = T0_BIAS - (b3 >> 2 | (b4 & 127) << 6);
    out[j + 3] = T0_BIAS - (b4 >> 7 | b5 << 1 | (b6 & 15) << 9);
    out[j + 4] = T0_BIAS - (b6 >> 4 | b7 << 4 | (b8 & 1) << 12);
    out[j + 5] = T0_BIAS - (b8 >> 1 | (b9 & 63) << 7);
    out[j + 6] = T0_BIAS - (b9 >> 6 | b10 << 2 | (b11 & 7) << 10);
    out[j + 7] = T0_BIAS - (b11 >> 3 | b12 << 5);
  }
}
function packEta2(out, outOff, p, pOff) {
  for (let i = 0; i < 32; i++) {
    const j = pOff + (i << 3), o = outOff + i * 3;
    const t0 = 2 - p[j], t1 = 2 - p[j + 1], t2 = 2 - p[j + 2], t3 = 2 - p[j + 3], t4 = 2 - p[j + 4], t5 = 2 - p[j + 5], t6 = 2 - p[j + 6], t7 = 2 - p[j + 7];
    out[o] = t0 | t1 << 3 | t2 << 6;
    out[o + 1] = t2 >> 2 | t3 << 1 | t4 << 4 | t5 << 7;
    out[o + 2] = t5 >> 1 | t6 << 2 | t7 << 5;
  }
}
function unpackEta2(out, outOff, src, srcOff) {
  for (let i = 0; i < 32; i++) {
    const j = outOff + (i << 3), o = srcOff + i * 3;
    const b0 = src[o], b1 = src[o + 1], b2 = src[o + 2];
    const t0 = b0 & 7, t1 = b0 >> 3 & 7, t2 = b0 >> 6 | (b1 & 1) << 2, t3 = b1 >> 1 & 7, t4 = b1 >> 4 & 7, t5 = b1 >> 7 | (b2 & 3) << 1, t6 = b2 >> 2 & 7, t7 = b2 >> 5;
    if ((t0 | t1 | t2 | t3 | t4 | t5 | t6 | t7) > 4 && (t0 > 4 || t1 > 4 || t2 > 4 || t3 > 4 || t4 > 4 || t5 > 4 || t6 > 4 || t7 > 4))
      throw new Error("malformed key s1/s2 outside of ETA range [-2, 2]");
    out[j] = 2 - t0;
    out[j + 1] = 2 - t1;
    out[j + 2] = 2 - t2;
    out[j + 3] = 2 - t3;
    out[j + 4] = 2 - t4;
    out[j + 5] = 2 - t5;
    out[j + 6] = 2 - t6;
    out[j + 7] = 2 - t7;
  }
}
function packEta4(out, outOff, p, pOff) {
  for (let i = 0; i < 128; i++) {
    const j = pOff + (i << 1), o = outOff + i;
    const t0 = 4 - p[j], t1 = 4 - p[j + 1];
    out[o] = t0 | t1 << 4;
  }
}
function unpackEta4(out, outOff, src, srcOff) {
  for (let i = 0; i < 128; i++) {
    const j = outOff + (i << 1), o = srcOff + i;
    const b0 = src[o];
    const t0 = b0 & 15, t1 = b0 >> 4;
    if (t0 > 8 || t1 > 8)
      throw new Error("malformed key s1/s2 outside of ETA range [-4, 4]");
    out[j] = 4 - t0;
    out[j + 1] = 4 - t1;
  }
}
function packZ18(out, outOff, p, pOff) {
  for (let i = 0; i < 64; i++) {
    const j = pOff + (i << 2), o = outOff + i * 9;
    const t0 = GAMMA1_17 - p[j], t1 = GAMMA1_17 - p[j + 1], t2 = GAMMA1_17 - p[j + 2], t3 = GAMMA1_17 - p[j + 3];
    out[o] = t0;
    out[o + 1] = t0 >> 8;
    out[o + 2] = t0 >> 16 | t1 << 2;
    out[o + 3] = t1 >> 6;
    out[o + 4] = t1 >> 14 | t2 << 4;
    out[o + 5] = t2 >> 4;
    out[o + 6] = t2 >> 12 | t3 << 6;
    out[o + 7] = t3 >> 2;
    out[o + 8] = t3 >> 10;
  }
}
function unpackZ18(out, outOff, src, srcOff) {
  for (let i = 0; i < 64; i++) {
    const j = outOff + (i << 2), o = srcOff + i * 9;
    const b0 = src[o], b1 = src[o + 1], b2 = src[o + 2], b3 = src[o + 3], b4 = src[o + 4], b5 = src[o + 5], b6 = src[o + 6], b7 = src[o + 7], b8 = src[o + 8];
    out[j] = GAMMA1_17 - (b0 | b1 << 8 | (b2 & 3) << 16);
    out[j + 1] = GAMMA1_17 - (b2 >> 2 | b3 << 6 | (b4 & 15) << 14);
    out[j + 2] = GAMMA1_17 - (b4 >> 4 | b5 << 4 | (b6 & 63) << 12);
    out[j + 3] = GAMMA1_17 - (b6 >> 6 | b7 << 2 | b8 << 10);
  }
}
function packZ20(out, outOff, p, pOff) {
  for (let i = 0; i < 128; i++) {
    const j = pOff + (i << 1), o = outOff + i * 5;
    const t0 = GAMMA1_19 - p[j], t1 = GAMMA1_19 - p[j + 1];
    out[o] = t0;
    out[o + 1] = t0 >> 8;
    out[o + 2] = t0 >> 16 | t1 << 4;
    out[o + 3] = t1 >> 4;
    out[o + 4] = t1 >> 12;
  }
}
function unpackZ20(out, outOff, src, srcOff) {
  for (let i = 0; i < 128; i++) {
    const j = outOff + (i << 1), o = srcOff + i * 5;
    const b0 = src[o], b1 = src[o + 1], b2 = src[o + 2], b3 = src[o + 3], b4 = src[o + 4];
    out[j] = GAMMA1_19 - (b0 | b1 << 8 | (b2 & 15) << 16);
    out[j + 1] = GAMMA1_19 - (b2 >> 4 | b3 << 4 | b4 << 12);
  }
}
function newSponge() {
  const buf = new ArrayBuffer(200);
  return { st: new Uint8Array(buf), st32: new Uint32Array(buf) };
}
function permute(st32) {
  swap32IfBE(st32);
  keccakP(st32);
  swap32IfBE(st32);
}
function shake256Absorb(sp, in1, in2, in3) {
  const { st, st32 } = sp;
  st32.fill(0);
  let pos = 0;
  const absorb = (buf) => {
    const len = buf.length;
    let i = 0;
    if (pos === 0 && (buf.byteOffset & 3) === 0 && len >= 136) {
      const b32 = new Uint32Array(buf.buffer, buf.byteOffset, len >> 2);
      let w = 0;
      while (len - i >= 136) {
        for (let k = 0; k < 34; k++)
          st32[k] ^= b32[w + k];
        permute(st32);
        w += 34;
        i += 136;
      }
    }
    while (i < len) {
      st[pos++] ^= buf[i++];
      if (pos === 136) {
        permute(st32);
        pos = 0;
      }
    }
  };
  absorb(in1);
  if (in2)
    absorb(in2);
  if (in3)
    absorb(in3);
  st[pos] ^= 31;
  st[135] ^= 128;
  permute(st32);
}
function shake256Fixed(sp, in1, in2, in3, out) {
  shake256Absorb(sp, in1, in2, in3);
  const { st, st32 } = sp;
  let pos = 0;
  const len = out.length;
  while (pos < len) {
    if (pos > 0)
      permute(st32);
    const take = Math.min(136, len - pos);
    out.set(st.subarray(0, take), pos);
    pos += take;
  }
}
function expandPolyA(sp, rho, j, i, out, outOff) {
  const { st, st32 } = sp;
  st32.fill(0);
  st.set(rho, 0);
  st[32] = j;
  st[33] = i;
  st[34] = 31;
  st[167] = 128;
  let cnt = 0;
  while (cnt < N) {
    permute(st32);
    for (let p = 0; p < 168 && cnt < N; p += 3) {
      const t = (st[p] | st[p + 1] << 8 | st[p + 2] << 16) & 8388607;
      if (t < Q)
        out[outOff + cnt++] = t;
    }
  }
}
function expandPolyAMAC(sp, rho, j, i, acc, sHat, sOff) {
  const { st, st32 } = sp;
  st32.fill(0);
  st.set(rho, 0);
  st[32] = j;
  st[33] = i;
  st[34] = 31;
  st[167] = 128;
  let cnt = 0;
  while (cnt < N) {
    permute(st32);
    for (let p = 0; p < 168 && cnt < N; p += 3) {
      const t = (st[p] | st[p + 1] << 8 | st[p + 2] << 16) & 8388607;
      if (t < Q) {
        acc[cnt] += t * sHat[sOff + cnt];
        cnt++;
      }
    }
  }
}
function expandEta(sp, rhoPrime, nonce, eta, out, outOff) {
  const { st, st32 } = sp;
  st32.fill(0);
  st.set(rhoPrime, 0);
  st[64] = nonce & 255;
  st[65] = nonce >> 8 & 255;
  st[66] = 31;
  st[135] = 128;
  let cnt = 0;
  if (eta === 2) {
    while (cnt < N) {
      permute(st32);
      for (let p = 0; p < 136 && cnt < N; p++) {
        const b = st[p];
        const t0 = b & 15;
        const t1 = b >> 4;
        if (t0 < 15)
          out[outOff + cnt++] = 2 - (t0 - (205 * t0 >> 10) * 5);
        if (t1 < 15 && cnt < N)
          out[outOff + cnt++] = 2 - (t1 - (205 * t1 >> 10) * 5);
      }
    }
  } else {
    while (cnt < N) {
      permute(st32);
      for (let p = 0; p < 136 && cnt < N; p++) {
        const b = st[p];
        const t0 = b & 15;
        const t1 = b >> 4;
        if (t0 < 9)
          out[outOff + cnt++] = 4 - t0;
        if (t1 < 9 && cnt < N)
          out[outOff + cnt++] = 4 - t1;
      }
    }
  }
}
function sampleInBall(sp, seed, tau, out) {
  out.fill(0);
  shake256Absorb(sp, seed, null, null);
  const { st, st32 } = sp;
  let signsLo = (st[0] | st[1] << 8 | st[2] << 16 | st[3] << 24) >>> 0;
  let signsHi = (st[4] | st[5] << 8 | st[6] << 16 | st[7] << 24) >>> 0;
  let pos = 8;
  const start = N - tau;
  for (let i = start; i < N; i++) {
    let b;
    do {
      if (pos >= 136) {
        permute(st32);
        pos = 0;
      }
      b = st[pos++];
    } while (b > i);
    out[i] = out[b];
    const bit = i - start < 32 ? signsLo & 1 : signsHi & 1;
    if (i - start < 32)
      signsLo >>>= 1;
    else
      signsHi >>>= 1;
    out[b] = 1 - (bit << 1);
  }
}
function getRounding(GAMMA2) {
  const isGamma2_2 = GAMMA2 === GAMMA2_2;
  const ALPHA = 2 * GAMMA2;
  const highBitsAndPackW1 = (w, wOff, w1, w1Out, w1PackOff) => {
    if (isGamma2_2) {
      for (let c = 0; c < N; c += 2) {
        let v0 = w[wOff + c];
        v0 = v0 + (v0 >> 31 & Q) | 0;
        v0 = v0 - (Q - 1 - v0 >> 31 & Q) | 0;
        w[wOff + c] = v0;
        const h0 = Math.imul(v0 + 127 >> 7, 1025) + (1 << 21) >> 22 & 15;
        w1[wOff + c] = h0;
        let v1 = w[wOff + c + 1];
        v1 = v1 + (v1 >> 31 & Q) | 0;
        v1 = v1 - (Q - 1 - v1 >> 31 & Q) | 0;
        w[wOff + c + 1] = v1;
        const h1 = Math.imul(v1 + 127 >> 7, 1025) + (1 << 21) >> 22 & 15;
        w1[wOff + c + 1] = h1;
        w1Out[w1PackOff++] = h0 | h1 << 4;
      }
    } else {
      for (let c = 0; c < N; c += 4) {
        let v0 = w[wOff + c];
        v0 = v0 + (v0 >> 31 & Q) | 0;
        v0 = v0 - (Q - 1 - v0 >> 31 & Q) | 0;
        w[wOff + c] = v0;
        let h0 = Math.imul(v0 + 127 >> 7, 11275) + (1 << 23) >> 24;
        h0 ^= 43 - h0 >> 31 & h0;
        w1[wOff + c] = h0;
        let v1 = w[wOff + c + 1];
        v1 = v1 + (v1 >> 31 & Q) | 0;
        v1 = v1 - (Q - 1 - v1 >> 31 & Q) | 0;
        w[wOff + c + 1] = v1;
        let h1 = Math.imul(v1 + 127 >> 7, 11275) + (1 << 23) >> 24;
        h1 ^= 43 - h1 >> 31 & h1;
        w1[wOff + c + 1] = h1;
        let v2 = w[wOff + c + 2];
        v2 = v2 + (v2 >> 31 & Q) | 0;
        v2 = v2 - (Q - 1 - v2 >> 31 & Q) | 0;
        w[wOff + c + 2] = v2;
        let h2 = Math.imul(v2 + 127 >> 7, 11275) + (1 << 23) >> 24;
        h2 ^= 43 - h2 >> 31 & h2;
        w1[wOff + c + 2] = h2;
        let v3 = w[wOff + c + 3];
        v3 = v3 + (v3 >> 31 & Q) | 0;
        v3 = v3 - (Q - 1 - v3 >> 31 & Q) | 0;
        w[wOff + c + 3] = v3;
        let h3 = Math.imul(v3 + 127 >> 7, 11275) + (1 << 23) >> 24;
        h3 ^= 43 - h3 >> 31 & h3;
        w1[wOff + c + 3] = h3;
        w1Out[w1PackOff++] = h0 | h1 << 6;
        w1Out[w1PackOff++] = h1 >> 2 | h2 << 4;
        w1Out[w1PackOff++] = h2 >> 4 | h3 << 2;
      }
    }
  };
  const lowBitsSub = (r0All, rOff, w, cs2) => {
    if (isGamma2_2) {
      for (let c = 0; c < N; c++) {
        let t = cs2[c];
        t = t + (t >> 31 & Q) | 0;
        t = t - (Q_HALF - t >> 31 & Q) | 0;
        let v = w[rOff + c] - t | 0;
        v = v + (v >> 31 & Q) | 0;
        v = v - (Q - 1 - v >> 31 & Q) | 0;
        const a1 = Math.imul(v + 127 >> 7, 1025) + (1 << 21) >> 22 & 15;
        let a0 = v - Math.imul(a1, ALPHA) | 0;
        a0 = a0 - (Q_HALF - a0 >> 31 & Q) | 0;
        r0All[rOff + c] = a0;
      }
    } else {
      for (let c = 0; c < N; c++) {
        let t = cs2[c];
        t = t + (t >> 31 & Q) | 0;
        t = t - (Q_HALF - t >> 31 & Q) | 0;
        let v = w[rOff + c] - t | 0;
        v = v + (v >> 31 & Q) | 0;
        v = v - (Q - 1 - v >> 31 & Q) | 0;
        let a1 = Math.imul(v + 127 >> 7, 11275) + (1 << 23) >> 24;
        a1 ^= 43 - a1 >> 31 & a1;
        let a0 = v - Math.imul(a1, ALPHA) | 0;
        a0 = a0 - (Q_HALF - a0 >> 31 & Q) | 0;
        r0All[rOff + c] = a0;
      }
    }
  };
  const useHintAndPackW1 = (wApprox, hRow, w1Out, w1PackOff) => {
    if (isGamma2_2) {
      for (let c = 0; c < N; c += 2) {
        let v0 = wApprox[c];
        v0 = v0 + (v0 >> 31 & Q) | 0;
        v0 = v0 - (Q - 1 - v0 >> 31 & Q) | 0;
        let a10 = Math.imul(v0 + 127 >> 7, 1025) + (1 << 21) >> 22 & 15;
        if (hRow[c]) {
          let a00 = v0 - Math.imul(a10, ALPHA) | 0;
          a00 = a00 - (Q_HALF - a00 >> 31 & Q) | 0;
          a10 = a00 > 0 ? a10 + 1 & 15 : a10 - 1 & 15;
        }
        let v1 = wApprox[c + 1];
        v1 = v1 + (v1 >> 31 & Q) | 0;
        v1 = v1 - (Q - 1 - v1 >> 31 & Q) | 0;
        let a11 = Math.imul(v1 + 127 >> 7, 1025) + (1 << 21) >> 22 & 15;
        if (hRow[c + 1]) {
          let a01 = v1 - Math.imul(a11, ALPHA) | 0;
          a01 = a01 - (Q_HALF - a01 >> 31 & Q) | 0;
          a11 = a01 > 0 ? a11 + 1 & 15 : a11 - 1 & 15;
        }
        w1Out[w1PackOff++] = a10 | a11 << 4;
      }
    } else {
      const useOne = (idx) => {
        let v = wApprox[idx];
        v = v + (v >> 31 & Q) | 0;
        v = v - (Q - 1 - v >> 31 & Q) | 0;
        let a1 = Math.imul(v + 127 >> 7, 11275) + (1 << 23) >> 24;
        a1 ^= 43 - a1 >> 31 & a1;
        if (hRow[idx]) {
          let a0 = v - Math.imul(a1, ALPHA) | 0;
          a0 = a0 - (Q_HALF - a0 >> 31 & Q) | 0;
          a1 = a0 > 0 ? a1 === 43 ? 0 : a1 + 1 : a1 === 0 ? 43 : a1 - 1;
        }
        return a1;
      };
      for (let c = 0; c < N; c += 4) {
        const a0 = useOne(c);
        const a1 = useOne(c + 1);
        const a2 = useOne(c + 2);
        const a3 = useOne(c + 3);
        w1Out[w1PackOff++] = a0 | a1 << 6;
        w1Out[w1PackOff++] = a1 >> 2 | a2 << 4;
        w1Out[w1PackOff++] = a2 >> 4 | a3 << 2;
      }
    }
  };
  return { highBitsAndPackW1, lowBitsSub, useHintAndPackW1 };
}
function getDilithium(opts_) {
  const opts = opts_;
  const { K, L, GAMMA1, GAMMA2, TAU, ETA, OMEGA } = opts;
  const { CRH_BYTES, TR_BYTES, C_TILDE_BYTES, securityLevel } = opts;
  if (![2, 4].includes(ETA))
    throw new Error("Wrong ETA");
  if (![GAMMA1_17, GAMMA1_19].includes(GAMMA1))
    throw new Error("Wrong GAMMA1");
  if (![GAMMA2_1, GAMMA2_2].includes(GAMMA2))
    throw new Error("Wrong GAMMA2");
  const BETA = TAU * ETA;
  const isGamma2_2 = GAMMA2 === GAMMA2_2;
  const INV_Q = 1 / Q;
  const { highBitsAndPackW1, lowBitsSub, useHintAndPackW1 } = getRounding(GAMMA2);
  const ETA_POLY_BYTES = ETA === 2 ? 96 : 128;
  const Z_POLY_BYTES = GAMMA1 === GAMMA1_17 ? 576 : 640;
  const W1_POLY_BYTES = isGamma2_2 ? 128 : 192;
  const PK_LEN = 32 + K * 320;
  const SK_LEN = 32 + 32 + TR_BYTES + (L + K) * ETA_POLY_BYTES + K * 416;
  const SIG_LEN = C_TILDE_BYTES + L * Z_POLY_BYTES + OMEGA + K;
  const packEta = ETA === 2 ? packEta2 : packEta4;
  const unpackEta = ETA === 2 ? unpackEta2 : unpackEta4;
  const packZ = GAMMA1 === GAMMA1_17 ? packZ18 : packZ20;
  const unpackZ = GAMMA1 === GAMMA1_17 ? unpackZ18 : unpackZ20;
  const matRowMul = (w, wOff, A, aRow, z) => {
    const a0 = aRow;
    const a1 = aRow + 256;
    const a2 = aRow + 512;
    const a3 = aRow + 768;
    if (L === 7) {
      const a4 = aRow + 1024;
      const a5 = aRow + 1280;
      const a6 = aRow + 1536;
      for (let c = 0; c < N; c++) {
        const sum2 = A[a0 + c] * z[c] + A[a1 + c] * z[256 + c] + A[a2 + c] * z[512 + c] + A[a3 + c] * z[768 + c] + A[a4 + c] * z[1024 + c] + A[a5 + c] * z[1280 + c] + A[a6 + c] * z[1536 + c];
        w[wOff + c] = sum2 - (sum2 * INV_Q | 0) * Q | 0;
      }
    } else if (L === 5) {
      const a4 = aRow + 1024;
      for (let c = 0; c < N; c++) {
        const sum2 = A[a0 + c] * z[c] + A[a1 + c] * z[256 + c] + A[a2 + c] * z[512 + c] + A[a3 + c] * z[768 + c] + A[a4 + c] * z[1024 + c];
        w[wOff + c] = sum2 - (sum2 * INV_Q | 0) * Q | 0;
      }
    } else {
      for (let c = 0; c < N; c++) {
        const sum2 = A[a0 + c] * z[c] + A[a1 + c] * z[256 + c] + A[a2 + c] * z[512 + c] + A[a3 + c] * z[768 + c];
        w[wOff + c] = sum2 - (sum2 * INV_Q | 0) * Q | 0;
      }
    }
  };
  const expandMask = (sp, rhoPrime, kappa, maskBuf, out, outOff) => {
    const { st, st32 } = sp;
    st32.fill(0);
    st.set(rhoPrime, 0);
    st[64] = kappa & 255;
    st[65] = kappa >> 8 & 255;
    st[66] = 31;
    st[135] = 128;
    let off = 0;
    for (let b = 0; b < 4; b++) {
      permute(st32);
      maskBuf.set(st.subarray(0, 136), off);
      off += 136;
    }
    permute(st32);
    maskBuf.set(st.subarray(0, Z_POLY_BYTES - 544), off);
    unpackZ(out, outOff, maskBuf, 0);
  };
  const signRandBytes = 32;
  const internal = Object.freeze({
    info: Object.freeze({ type: "internal-ml-dsa" }),
    lengths: Object.freeze({
      secretKey: SK_LEN,
      publicKey: PK_LEN,
      seed: 32,
      signature: SIG_LEN,
      signRand: signRandBytes
    }),
    keygen: (seed) => {
      const seedDst = new Uint8Array(32 + 2);
      const randSeed = seed === void 0;
      if (randSeed)
        seed = randomBytes3(32);
      abytesDoc(seed, 32, "seed");
      seedDst.set(seed);
      if (randSeed)
        cleanBytes(seed);
      seedDst[32] = K;
      seedDst[33] = L;
      const sp = newSponge();
      const seedExpanded = new Uint8Array(128);
      const s1 = new Int32Array(L * N);
      const s2 = new Int32Array(K * N);
      const s1Hat = new Int32Array(L * N);
      const acc = new Float64Array(N);
      const t = new Int32Array(N);
      const t0 = new Int32Array(N);
      const t1 = new Int32Array(N);
      try {
        shake256Fixed(sp, seedDst, null, null, seedExpanded);
        const rho = seedExpanded.subarray(0, 32);
        const rhoPrime = seedExpanded.subarray(32, 96);
        const K_ = seedExpanded.subarray(96, 128);
        for (let i = 0; i < L; i++)
          expandEta(sp, rhoPrime, i, ETA, s1, i * N);
        for (let i = 0; i < K; i++)
          expandEta(sp, rhoPrime, L + i, ETA, s2, i * N);
        s1Hat.set(s1);
        for (let i = 0; i < L; i++)
          nttForward(s1Hat, i * N);
        const publicKey = new Uint8Array(PK_LEN);
        publicKey.set(rho, 0);
        const secretKey = new Uint8Array(SK_LEN);
        secretKey.set(rho, 0);
        secretKey.set(K_, 32);
        let skOff = 64 + TR_BYTES;
        for (let i = 0; i < L; i++, skOff += ETA_POLY_BYTES)
          packEta(secretKey, skOff, s1, i * N);
        for (let i = 0; i < K; i++, skOff += ETA_POLY_BYTES)
          packEta(secretKey, skOff, s2, i * N);
        for (let i = 0, pkOff = 32; i < K; i++, pkOff += 320, skOff += 416) {
          acc.fill(0);
          for (let j = 0; j < L; j++)
            expandPolyAMAC(sp, rho, j, i, acc, s1Hat, j * N);
          for (let c = 0; c < N; c++) {
            const s = acc[c];
            t[c] = s - (s * INV_Q | 0) * Q | 0;
          }
          nttInverse(t, 0);
          power2RoundInto(t1, t0, t, s2, i * N);
          packT1(publicKey, pkOff, t1);
          packT0(secretKey, skOff, t0);
        }
        shake256Fixed(sp, publicKey, null, null, secretKey.subarray(64, 64 + TR_BYTES));
        return { publicKey, secretKey };
      } finally {
        cleanBytes(sp.st, seedDst, seedExpanded, s1, s2, s1Hat, t, t0, t1);
        acc.fill(0);
      }
    },
    getPublicKey: (secretKey) => {
      abytesDoc(secretKey, SK_LEN, "secretKey");
      const rho = secretKey.subarray(0, 32);
      const sp = newSponge();
      const s1Hat = new Int32Array(L * N);
      const s2 = new Int32Array(K * N);
      const acc = new Float64Array(N);
      const tmp = new Int32Array(N);
      const t1 = new Int32Array(N);
      try {
        let off = 64 + TR_BYTES;
        for (let i = 0; i < L; i++, off += ETA_POLY_BYTES) {
          unpackEta(s1Hat, i * N, secretKey, off);
          nttForward(s1Hat, i * N);
        }
        for (let i = 0; i < K; i++, off += ETA_POLY_BYTES) {
          unpackEta(s2, i * N, secretKey, off);
        }
        const publicKey = new Uint8Array(PK_LEN);
        publicKey.set(rho, 0);
        for (let i = 0, pkOff = 32; i < K; i++, pkOff += 320) {
          acc.fill(0);
          for (let j = 0; j < L; j++)
            expandPolyAMAC(sp, rho, j, i, acc, s1Hat, j * N);
          for (let c = 0; c < N; c++) {
            const s = acc[c];
            tmp[c] = s - (s * INV_Q | 0) * Q | 0;
          }
          nttInverse(tmp, 0);
          power2RoundInto(t1, tmp, tmp, s2, i * N);
          packT1(publicKey, pkOff, t1);
        }
        return publicKey;
      } finally {
        cleanBytes(sp.st, s1Hat, s2, tmp, t1);
        acc.fill(0);
      }
    },
    // NOTE: random is optional.
    sign: (msg, secretKey, opts2 = {}) => {
      opts2 = validateSigOpts(opts2, INTERNAL_SIG_OPT_KEYS);
      opts2 = validateInternalOpts(opts2, INTERNAL_SIG_OPT_KEYS);
      const { extraEntropy: random, externalMu = false } = opts2;
      if (externalMu)
        abytesDoc(msg, CRH_BYTES, "mu");
      else
        abytesDoc(msg, void 0, "msg");
      const ownRnd = random === false || random === void 0;
      const rnd = random === false ? new Uint8Array(32) : random === void 0 ? randomBytes3(signRandBytes) : random;
      abytesDoc(rnd, 32, "extraEntropy");
      const s1Hat = new Int32Array(L * N);
      const s2Hat = new Int32Array(K * N);
      const t0Hat = new Int32Array(K * N);
      try {
        abytesDoc(secretKey, SK_LEN, "secretKey");
        let off = 64 + TR_BYTES;
        for (let i = 0; i < L; i++, off += ETA_POLY_BYTES) {
          unpackEta(s1Hat, i * N, secretKey, off);
          nttForward(s1Hat, i * N);
        }
        for (let i = 0; i < K; i++, off += ETA_POLY_BYTES) {
          unpackEta(s2Hat, i * N, secretKey, off);
          nttForward(s2Hat, i * N);
        }
        for (let i = 0; i < K; i++, off += 416) {
          unpackT0(t0Hat, i * N, secretKey, off);
          nttForward(t0Hat, i * N);
        }
      } catch (error) {
        cleanBytes(s1Hat, s2Hat, t0Hat);
        if (ownRnd)
          cleanBytes(rnd);
        throw error;
      }
      const rho = secretKey.subarray(0, 32);
      const _K = secretKey.subarray(32, 64);
      const tr = secretKey.subarray(64, 64 + TR_BYTES);
      const sp = newSponge();
      const A = new Int32Array(K * L * N);
      const mu = externalMu ? msg : new Uint8Array(CRH_BYTES);
      const rhoprime = new Uint8Array(CRH_BYTES);
      const maskBuf = new Uint8Array(Z_POLY_BYTES);
      const y = new Int32Array(L * N);
      const zNtt = new Int32Array(L * N);
      const w = new Int32Array(K * N);
      const w1 = new Uint8Array(K * N);
      const cTildeIn = new Uint8Array(CRH_BYTES + K * W1_POLY_BYTES);
      const cTilde = new Uint8Array(C_TILDE_BYTES);
      const cHat = new Int32Array(N);
      const zOut = new Int32Array(L * N);
      const tmp = new Int32Array(N);
      const r0All = new Int32Array(K * N);
      const hintBuf = new Uint8Array(OMEGA + K);
      try {
        for (let i = 0; i < K; i++) {
          for (let j = 0; j < L; j++)
            expandPolyA(sp, rho, j, i, A, (i * L + j) * N);
        }
        if (!externalMu)
          shake256Fixed(sp, tr, msg, null, mu);
        shake256Fixed(sp, _K, rnd, mu, rhoprime);
        if (ownRnd)
          cleanBytes(rnd);
        cTildeIn.set(mu, 0);
        main_loop: for (let kappa = 0; ; ) {
          for (let i = 0; i < L; i++, kappa++) {
            expandMask(sp, rhoprime, kappa, maskBuf, y, i * N);
          }
          zNtt.set(y);
          for (let i = 0; i < L; i++)
            nttForward(zNtt, i * N);
          for (let i = 0, w1PackOff = CRH_BYTES; i < K; i++, w1PackOff += W1_POLY_BYTES) {
            const wOff = i * N;
            matRowMul(w, wOff, A, i * L * N, zNtt);
            nttInverse(w, wOff);
            highBitsAndPackW1(w, wOff, w1, cTildeIn, w1PackOff);
          }
          shake256Fixed(sp, cTildeIn, null, null, cTilde);
          sampleInBall(sp, cTilde, TAU, cHat);
          nttForward(cHat, 0);
          for (let i = 0; i < L; i++) {
            const zOff = i * N;
            mulNTTInto(tmp, s1Hat, zOff, cHat);
            nttInverse(tmp, 0);
            polyCenter(tmp);
            for (let c = 0; c < N; c++)
              zOut[zOff + c] = tmp[c] + y[zOff + c] | 0;
            if (polyChknormCentered(zOut, zOff, GAMMA1 - BETA))
              continue main_loop;
          }
          for (let i = 0; i < K; i++) {
            const rOff = i * N;
            mulNTTInto(tmp, s2Hat, rOff, cHat);
            nttInverse(tmp, 0);
            lowBitsSub(r0All, rOff, w, tmp);
            if (polyChknormCentered(r0All, rOff, GAMMA2 - BETA))
              continue main_loop;
          }
          let cnt = 0;
          hintBuf.fill(0);
          for (let i = 0; i < K; i++) {
            const hOff = i * N;
            mulNTTInto(tmp, t0Hat, hOff, cHat);
            nttInverse(tmp, 0);
            polyCenter(tmp);
            if (polyChknormCentered(tmp, 0, GAMMA2))
              continue main_loop;
            for (let c = 0; c < N; c++) {
              const zSigned = r0All[hOff + c] + tmp[c] | 0;
              if (zSigned > GAMMA2 || zSigned < -GAMMA2 || zSigned === -GAMMA2 && w1[hOff + c] !== 0) {
                if (cnt >= OMEGA)
                  continue main_loop;
                hintBuf[cnt++] = c;
              }
            }
            hintBuf[OMEGA + i] = cnt;
          }
          const res = new Uint8Array(SIG_LEN);
          res.set(cTilde, 0);
          let sigOff = C_TILDE_BYTES;
          for (let i = 0; i < L; i++, sigOff += Z_POLY_BYTES)
            packZ(res, sigOff, zOut, i * N);
          res.set(hintBuf, sigOff);
          return res;
        }
      } finally {
        cleanBytes(sp.st, A, s1Hat, s2Hat, t0Hat, rhoprime, maskBuf, y, zNtt, w, w1, cTildeIn, cTilde, cHat, zOut, tmp, r0All, hintBuf);
        if (ownRnd)
          cleanBytes(rnd);
        if (!externalMu)
          cleanBytes(mu);
      }
    },
    verify: (sig, msg, publicKey, opts2 = {}) => {
      opts2 = validateInternalOpts(opts2, INTERNAL_VER_OPT_KEYS);
      const { externalMu = false } = opts2;
      if (externalMu)
        abytesDoc(msg, CRH_BYTES, "mu");
      else
        abytesDoc(msg, void 0, "msg");
      abytesDoc(publicKey, PK_LEN, "publicKey");
      abytesDoc(sig, SIG_LEN, "signature");
      const sigCopy = copyBytes2(sig);
      const cTilde = sigCopy.subarray(0, C_TILDE_BYTES);
      const hintOff = C_TILDE_BYTES + L * Z_POLY_BYTES;
      let prevK = 0;
      for (let i = 0; i < K; i++) {
        const ki = sigCopy[hintOff + OMEGA + i];
        if (ki < prevK || ki > OMEGA)
          return false;
        for (let j = prevK + 1; j < ki; j++) {
          if (sigCopy[hintOff + j] <= sigCopy[hintOff + j - 1])
            return false;
        }
        prevK = ki;
      }
      for (let j = prevK; j < OMEGA; j++)
        if (sigCopy[hintOff + j] !== 0)
          return false;
      const z = new Int32Array(L * N);
      for (let i = 0; i < L; i++) {
        unpackZ(z, i * N, sigCopy, C_TILDE_BYTES + i * Z_POLY_BYTES);
        if (polyChknormCentered(z, i * N, GAMMA1 - BETA))
          return false;
        nttForward(z, i * N);
      }
      const sp = newSponge();
      const rho = publicKey.subarray(0, 32);
      const tr = new Uint8Array(TR_BYTES);
      shake256Fixed(sp, publicKey, null, null, tr);
      const mu = externalMu ? msg : new Uint8Array(CRH_BYTES);
      if (!externalMu)
        shake256Fixed(sp, tr, msg, null, mu);
      const cHat = new Int32Array(N);
      sampleInBall(sp, cTilde, TAU, cHat);
      nttForward(cHat, 0);
      const c2In = new Uint8Array(CRH_BYTES + K * W1_POLY_BYTES);
      c2In.set(mu, 0);
      const acc = new Float64Array(N);
      const wApprox = new Int32Array(N);
      const t1Poly = new Int32Array(N);
      const hRow = new Uint8Array(N);
      for (let i = 0, hStart = 0, w1PackOff = CRH_BYTES; i < K; i++, w1PackOff += W1_POLY_BYTES) {
        unpackT1(t1Poly, publicKey, 32 + i * 320);
        for (let c = 0; c < N; c++)
          t1Poly[c] <<= D;
        nttForward(t1Poly, 0);
        acc.fill(0);
        for (let j = 0; j < L; j++)
          expandPolyAMAC(sp, rho, j, i, acc, z, j * N);
        for (let c = 0; c < N; c++) {
          const ti = t1Poly[c];
          const ci = cHat[c];
          const ct = Math.imul(ti, ci) - Math.imul(ti * ci * INV_Q | 0, Q) | 0;
          const sum2 = acc[c] - ct;
          wApprox[c] = sum2 - (sum2 * INV_Q | 0) * Q | 0;
        }
        nttInverse(wApprox, 0);
        const hEnd = sigCopy[hintOff + OMEGA + i];
        for (let j = hStart; j < hEnd; j++)
          hRow[sigCopy[hintOff + j]] = 1;
        useHintAndPackW1(wApprox, hRow, c2In, w1PackOff);
        for (let j = hStart; j < hEnd; j++)
          hRow[sigCopy[hintOff + j]] = 0;
        hStart = hEnd;
      }
      const c2 = new Uint8Array(C_TILDE_BYTES);
      shake256Fixed(sp, c2In, null, null, c2);
      return equalBytes2(cTilde, c2);
    }
  });
  return Object.freeze({
    info: Object.freeze({ type: "ml-dsa" }),
    internal,
    securityLevel,
    keygen: internal.keygen,
    lengths: internal.lengths,
    getPublicKey: internal.getPublicKey,
    sign: (msg, secretKey, opts2 = {}) => {
      opts2 = validateSigOpts(opts2);
      const M = getMessage(msg, opts2.context);
      const res = internal.sign(M, secretKey, {
        extraEntropy: opts2.extraEntropy,
        externalMu: false
      });
      cleanBytes(M);
      return res;
    },
    verify: (sig, msg, publicKey, opts2 = {}) => {
      opts2 = validateVerOpts(opts2);
      abytesDoc(sig, void 0, "signature");
      return internal.verify(sig, getMessage(msg, opts2.context), publicKey, { externalMu: false });
    },
    prehash: (hash2) => {
      checkHash(hash2, securityLevel);
      const rawHash = hash2;
      return Object.freeze({
        info: Object.freeze({ type: "hashml-dsa" }),
        securityLevel,
        lengths: internal.lengths,
        keygen: internal.keygen,
        getPublicKey: internal.getPublicKey,
        sign: (msg, secretKey, opts2 = {}) => {
          opts2 = validateSigOpts(opts2);
          const M = getMessagePrehash(rawHash, msg, opts2.context);
          const res = internal.sign(M, secretKey, {
            extraEntropy: opts2.extraEntropy,
            externalMu: false
          });
          cleanBytes(M);
          return res;
        },
        verify: (sig, msg, publicKey, opts2 = {}) => {
          opts2 = validateVerOpts(opts2);
          abytesDoc(sig, void 0, "signature");
          return internal.verify(sig, getMessagePrehash(rawHash, msg, opts2.context), publicKey, {
            externalMu: false
          });
        }
      });
    }
  });
}
var ml_dsa44 = /* @__PURE__ */ (() => getDilithium({
  ...PARAMS[2],
  CRH_BYTES: 64,
  TR_BYTES: 64,
  C_TILDE_BYTES: 32,
  securityLevel: 128
}))();

// src/tlog/witness.ts
var ED255192 = 4;
var ML_DSA_44 = 6;
var KEY_LENGTHS = /* @__PURE__ */ new Map([
  [ED255192, 32],
  [ML_DSA_44, 1312]
]);
function parseWitnessKey(text2) {
  const [, name2 = "", id, encoded = ""] = /^([^+]*)\+([^+]*)\+(.*)$/.exec(text2) ?? [];
  const bytes = fromBase64(encoded);
  if (!bytes || !isKeyName(name2)) return null;
  const key = { name: name2, type: bytes[0] ?? 0, publicKey: bytes.subarray(1) };
  return key.publicKey.length === KEY_LENGTHS.get(key.type) && toHex(keyId(key)) === id ? key : null;
}
function cosignatureHolds(checkpoint, key, time2, signature2) {
  if (key.type === ED255192) {
    return verifyEd25519(key.publicKey, utf8(`cosignature/v1
time ${time2}
${checkpoint.body}`), signature2);
  }
  const name2 = utf8(key.name);
  const origin = utf8(checkpoint.origin);
  if (name2.length > 255 || origin.length > 255) return false;
  const message = concatBytes(
    utf8("subtree/v1\n\0"),
    Uint8Array.of(name2.length, ...name2),
    uint64(time2, "big"),
    Uint8Array.of(origin.length, ...origin),
    uint64(0n, "big"),
    uint64(checkpoint.exactSize, "big"),
    checkpoint.rootHash
  );
  return signature2.length === ml_dsa44.lengths.signature && ml_dsa44.verify(signature2, message, key.publicKey);
}
function cosignatureTimes(checkpoint, key) {
  const times = [];
  for (const line of signaturesOf(checkpoint, key)) {
    const time2 = line.length < 8 ? -1n : new DataView(line.buffer, line.byteOffset).getBigInt64(0);
    if (time2 < 0n || !cosignatureHolds(checkpoint, key, time2, line.subarray(8))) return null;
    if (time2 > 0n || key.type === ED255192) times.push(Number(time2));
  }
  return times;
}

// src/format/trust.ts
var trustFile = closed(
  { format: oneOf("pfc-trust/1", "pfc-trust/2"), origin: text, governanceKey: keyRecord },
  {
    witnesses: list(closed({ key: text }, { url: text, monitorUrl: text })),
    quorum: whole(0),
    personRequired: seenEntry
  }
);
function readTrust(value2) {
  if (!trustFile(value2) || value2.format === "pfc-trust/2" !== (value2.personRequired !== void 0)) {
    throw new NoVerdict("it is not a trust file of version 1 or 2");
  }
  const { origin, governanceKey, personRequired, quorum = 0 } = value2;
  const witnesses = [];
  for (const { key } of value2.witnesses ?? []) {
    const witness = parseWitnessKey(key);
    if (witness === null) throw new NoVerdict("a witness's key cannot be read");
    if (witnesses.some((other) => isSameWitness(witness, other)))
      throw new NoVerdict("it lists one witness twice");
    witnesses.push(witness);
  }
  if (quorum > witnesses.length) throw new NoVerdict("its quorum is more than the witnesses that it lists");
  return { origin, governanceKey, witnesses, quorum, personRequired };
}
function isSameWitness(one, other) {
  return equalBytes(one.publicKey, other.publicKey) || one.name === other.name && one.type !== other.type;
}

// src/format/reference.ts
var unsignedRevocation = open(revocation);
function startsReferenceLedger({ kind, payload }) {
  return kind === "GENESIS" && payload === void 0;
}
var ReferenceArtifacts = class {
  /** The ids that no entry has recorded yet. */
  stray = /* @__PURE__ */ new Set();
  byId = /* @__PURE__ */ new Map();
  contested = /* @__PURE__ */ new Set();
  /** Whether no object has stated an id. */
  get isEmpty() {
    return this.byId.size === Number(this.byId.has(""));
  }
  /** Takes an object of the artifacts file. One that is not strict JSON keeps its id, and is malformed. */
  add(value2, isStrict) {
    const stated = value2.artifactType === "DelegationToken" ? value2.tokenId : value2.receiptId;
    const id = text(stated) ? stated : "";
    const hash2 = isStrict && !hasLoneSurrogate(value2) ? hashOf(value2) : void 0;
    const known = this.byId.get(id);
    if (known === void 0) this.byId.set(id, { value: value2, hash: hash2 });
    else if (known.hash !== hash2) this.contested.add(id);
    this.stray.add(id);
  }
  readPayload = (envelope2, faults) => {
    const { kind, refId, refHash, payload } = envelope2;
    if (kind === "ARTIFACT_PUT") return this.artifactOf(envelope2, faults);
    if (startsReferenceLedger(envelope2)) {
      if (refId !== "genesis") faults.push(broken("its refId is not 'genesis'"));
      return { type: "reference genesis" };
    }
    if (kind !== "REVOCATION") return void faults.push(broken(`a reference ledger has no such ${kind}`));
    if (!unsignedRevocation(payload)) return void faults.push(malformed("its payload is not a revocation"));
    if (hashOf(payload) !== refHash) faults.push(broken("its refHash is not the hash of its payload"));
    if (payload.artifactId !== refId) faults.push(broken("its refId is not the id of its payload"));
    return { type: "reference revocation", artifactId: payload.artifactId };
  };
  artifactOf({ refId, refHash, payload }, faults) {
    const { value: value2, hash: hash2 } = this.byId.get(refId) ?? {};
    this.stray.delete(refId);
    if (value2 === void 0) {
      const why = "the artifacts file lacks it";
      faults.push(broken(why));
      return { type: "malformed", id: refId, why };
    }
    if (hash2 !== refHash) faults.push(broken("its refHash is not the hash of the artifact"));
    if (!isObject(payload) || payload.artifactType !== value2.artifactType) {
      faults.push(broken("it states another type than the artifact has"));
    }
    if (this.contested.has(refId))
      faults.push(broken("the artifacts file has different artifacts with its id"));
    return hash2 === void 0 ? { type: "malformed", id: refId, why: "it has a key twice, or a lone surrogate" } : readArtifact(value2, hash2, refId);
  }
};

// src/json/parse.ts
var MAX_DEPTH = 100;
var MAX_EXACT_DEPTH = 200;
var MAX_EXACT_NUMBER_LENGTH = 1e3;
var MIN_EXACT_POWER = -1999999999999999997n;
var MAX_EXACT_POWER = 999999999999999999n;
var JsonError = class extends Error {
};
var TooDeepError = class extends JsonError {
};
var NUMBER = /-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?/y;
var LITERALS = [
  ["true", true],
  ["false", false],
  ["null", null]
];
var UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
function parseJson(source) {
  const text2 = typeof source === "string" ? source : decodeUtf8(source);
  return new Reader(text2, MAX_DEPTH, toDouble).document();
}
function parseExactJson(text2) {
  return new Reader(text2.replace(/^\ufeff/, ""), MAX_EXACT_DEPTH, toExact).document();
}
function decodeUtf8(bytes) {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new JsonError("it is not UTF-8");
  }
}
function toDouble(text2) {
  const number2 = Number(text2);
  if (!Number.isFinite(number2)) throw new JsonError("a number is too large for a double");
  return number2;
}
function toExact(text2) {
  if (text2.length > MAX_EXACT_NUMBER_LENGTH) throw new JsonError("a number is too long");
  const [, whole2 = "", fraction = "", exponent = "0"] = /(\d+)\.?(\d*)(?:[eE](.+))?/.exec(text2) ?? [];
  const lowest = BigInt(exponent) - BigInt(fraction.length);
  const highest = lowest + BigInt(`${BigInt(whole2 + fraction)}`.length - 1);
  if (lowest < MIN_EXACT_POWER || highest > MAX_EXACT_POWER) throw new JsonError("a number is out of range");
  return new ExactNumber(text2);
}
function closingQuote(text2, opening2) {
  let at = opening2 + 1;
  while (at < text2.length && text2[at] !== '"') at += text2[at] === "\\" ? 2 : 1;
  return at;
}
function depthOf(text2) {
  let [depth, deepest] = [0, 0];
  for (let at = 0; at < text2.length; at++) {
    const next = text2[at];
    if (next === '"') at = closingQuote(text2, at);
    else if (next === "[" || next === "{") deepest = Math.max(deepest, ++depth);
    else if (next === "]" || next === "}") depth -= 1;
  }
  return deepest;
}
var Reader = class {
  text;
  maxDepth;
  toNumber;
  at = 0;
  constructor(text2, maxDepth, toNumber) {
    this.text = text2;
    this.maxDepth = maxDepth;
    this.toNumber = toNumber;
  }
  document() {
    if (depthOf(this.text) > this.maxDepth)
      throw new TooDeepError(`it nests deeper than ${this.maxDepth} levels`);
    const value2 = this.value();
    if (this.peek() !== void 0) throw this.broken();
    return value2;
  }
  value() {
    const next = this.peek();
    if (next === '"') return this.string();
    if (next !== "{" && next !== "[") return this.scalar();
    this.at += 1;
    return next === "{" ? this.object() : this.array();
  }
  object() {
    const object = /* @__PURE__ */ Object.create(null);
    if (this.take("}")) return object;
    do {
      if (this.peek() !== '"') throw this.broken();
      const key = this.string();
      if (key in object) throw new JsonError("an object has one key twice");
      this.expect(":");
      object[key] = this.value();
    } while (this.take(","));
    this.expect("}");
    return object;
  }
  array() {
    const array = [];
    if (this.take("]")) return array;
    do
      array.push(this.value());
    while (this.take(","));
    this.expect("]");
    return array;
  }
  string() {
    const [start, end] = [this.at, closingQuote(this.text, this.at)];
    try {
      const string = JSON.parse(this.text.slice(start, end + 1));
      this.at = end + 1;
      return string;
    } catch {
      throw this.broken();
    }
  }
  scalar() {
    for (const [word, value2] of LITERALS) {
      if (this.text.startsWith(word, this.at)) {
        this.at += word.length;
        return value2;
      }
    }
    NUMBER.lastIndex = this.at;
    const number2 = NUMBER.exec(this.text)?.[0];
    if (number2 === void 0) throw this.broken();
    this.at += number2.length;
    return this.toNumber(number2);
  }
  /** The next character that is not white space. */
  peek() {
    let next = this.text[this.at];
    while (next === " " || next === "\n" || next === "\r" || next === "	") next = this.text[++this.at];
    return next;
  }
  take(character) {
    const found = this.peek() === character;
    if (found) this.at += 1;
    return found;
  }
  expect(character) {
    if (!this.take(character)) throw this.broken();
  }
  broken() {
    return new JsonError(`it is not JSON at character ${this.at + 1}`);
  }
};

// src/format/envelopes.ts
function contentOf(envelope2, key) {
  if (!isObject(envelope2) || envelope2.salt === void 0 || Object.keys(envelope2).length !== 2)
    return void 0;
  if (!text(envelope2.text)) return envelope2[key];
  try {
    return parseExactJson(envelope2.text);
  } catch (error) {
    if (error instanceof JsonError) return void 0;
    throw error;
  }
}
var argumentsIn = (payload) => contentOf(payload, "arguments") ?? null;
var privateCall = closed({ connector: text, tool: text, arguments: anything });
var opened = closed(
  { blinding: hash },
  { value: text, fields: closed({}, { resource: text, amount: text }) }
);
var opening = closed({
  format: oneOf("pfc-opening/1"),
  opened: where(
    closed({}, { connector: opened, tool: opened, resource: opened, amount: opened, approved: opened }),
    (fields) => Object.keys(fields).length > 0
  )
});

// src/replay/disclosures.ts
var Disclosure = class {
  hashes = { payload: [], input: [], result: [] };
  /** As canonical JSON, which takes far less memory than the values do. */
  payloads = [];
  openingTexts = [];
  add(parts) {
    for (const part2 of ["payload", "input", "result"]) {
      if (parts[part2] !== void 0) this.hashes[part2].push(hashOf(parts[part2]));
    }
    if (parts.payload !== void 0) this.payloads.push(canonical(parts.payload));
    if (parts.opening !== void 0) this.openingTexts.push(canonical(parts.opening));
  }
  /** The call's arguments, or `undefined` if no payload with its hash is disclosed. */
  argumentsOf(call2) {
    const payload = this.payloads[this.hashes.payload.indexOf(call2.payloadHash)];
    return payload === void 0 ? void 0 : argumentsIn(parseJson(payload));
  }
  openings() {
    return this.openingTexts.map(parseJson);
  }
};
var NOTHING = new Disclosure();
var Disclosures = class {
  byCall = /* @__PURE__ */ new Map();
  add(callId, parts) {
    if ([parts.payload, parts.input, parts.result, parts.opening].every((part2) => part2 === void 0)) return;
    const disclosure = this.byCall.get(callId) ?? new Disclosure();
    this.byCall.set(callId, disclosure);
    disclosure.add(parts);
  }
  about(callId) {
    return this.byCall.get(callId) ?? NOTHING;
  }
};

// src/replay/answers.ts
var Answers = class {
  /** Approvals and denials, by their ids. */
  all = /* @__PURE__ */ new Map();
  approvals = /* @__PURE__ */ new Map();
  requests = /* @__PURE__ */ new Map();
  historyOf(requestKey2) {
    return this.requests.get(requestKey2) ?? { approvals: [] };
  }
  approve(approval) {
    this.all.set(approval.id, approval);
    this.approvals.set(approval.id, approval);
    this.changing(approval.requestKey).approvals.push(approval);
  }
  deny(denial) {
    this.all.set(denial.id, denial);
    this.changing(denial.requestKey).lastDenial = denial;
  }
  /** Takes an allowed call that names approvals. */
  use(ids, requestKey2, position) {
    this.changing(requestKey2).lastCall = position;
    for (const approval of ids.flatMap((id) => this.approvals.get(id) ?? [])) approval.isUsed = true;
  }
  changing(requestKey2) {
    const history = this.historyOf(requestKey2);
    this.requests.set(requestKey2, history);
    return history;
  }
};

// src/replay/keys.ts
function keyOf(record, entryHash = "") {
  const publicKey = publicKeyFromPem(record.publicKeyPem);
  if (publicKey === null) throw new Error("A key was used before its shape was checked.");
  return {
    id: record.keyId,
    owner: record.owner,
    publicKey,
    registeredAt: instant(record.registeredAt),
    expiresAt: instant(record.expiresAt),
    revokedAt: record.revokedAt === void 0 ? void 0 : instant(record.revokedAt),
    isRevoked: false,
    entryHash
  };
}
function isSameKey(one, other) {
  const fields = ["id", "owner", "registeredAt", "expiresAt", "revokedAt"];
  return equalBytes(one.publicKey, other.publicKey) && fields.every((field) => one[field] === other[field]);
}
function signatureFault(document, key) {
  if (signatureHolds(document, key.publicKey)) return void 0;
  return fault("INVALID_SIGNATURE", `its signature does not hold under the key '${key.id}'`);
}
var Keys = class {
  byId = /* @__PURE__ */ new Map();
  publicKeys = /* @__PURE__ */ new Set();
  /** The ids under which a reference ledger's keys file has a malformed record, or different ones. */
  unusable = /* @__PURE__ */ new Set();
  get(id) {
    return this.byId.get(id);
  }
  all() {
    return this.byId.values();
  }
  hasPublicKey(publicKey) {
    return this.publicKeys.has(toHex(publicKey));
  }
  register(key) {
    this.byId.set(key.id, key);
    this.publicKeys.add(toHex(key.publicKey));
  }
  revoke(id) {
    const key = this.byId.get(id);
    if (key) key.isRevoked = true;
  }
  /** Takes the keys file of a reference ledger. */
  believe(records) {
    if (!list(open({ keyId: text }))(records)) throw new NoVerdict("it is not a list of key records");
    for (const record of records) {
      const [id, key] = [record.keyId, keyRecord(record) && keyOf(record)];
      if (key && isSameKey(key, this.byId.get(id) ?? key)) this.register(key);
      else this.unusable.add(id);
    }
    for (const id of this.unusable) this.byId.delete(id);
    if (records.length > 0 && this.byId.size === 0)
      throw new NoVerdict("none of its key records can be used");
  }
  registered(id) {
    if (this.unusable.has(id))
      return fault("MALFORMED_ARTIFACT", `the keys file has no one sound record of '${id}'`);
    return this.byId.has(id) ? void 0 : fault("UNKNOWN_KEY", `the key '${id}' is not registered`);
  }
  ownedBy(id, owner) {
    const key = this.byId.get(id);
    if (key === void 0 || key.owner === owner) return this.registered(id);
    return fault("KEY_OWNER_MISMATCH", `the key '${id}' is owned by '${key.owner}', and not by '${owner}'`);
  }
  signedBy(document, id, owner) {
    const key = this.byId.get(id);
    return [this.ownedBy(id, owner), key && signatureFault(document, key)];
  }
  /** A key that is not registered passes, since another test reports that. */
  activeAt(id, role, at) {
    const key = this.byId.get(id);
    if (key === void 0) return void 0;
    const because = (code, state) => fault(code, `the key '${id}' ${state} at ${showTime(at)}`);
    if (at < key.registeredAt) return because("KEY_NOT_YET_ACTIVE", "was not yet active");
    if (at >= key.expiresAt) return because(`${role}_KEY_EXPIRED`, "had expired");
    const isRevoked = key.isRevoked || key.revokedAt !== void 0 && key.revokedAt <= at;
    return isRevoked ? because(`${role}_KEY_REVOKED`, "had been revoked") : void 0;
  }
};

// src/replay/people.ts
function consentedRoot(root2) {
  const { extensions } = root2;
  if (extensions?.consent === void 0) return void 0;
  const subject2 = hashOf({ ...without(root2, "signature"), extensions: without(extensions, "consent") });
  return { consent: extensions.consent, purpose: "grant", subject: subject2 };
}
function consentedAct(act2) {
  const consent3 = consentOf(act2);
  if (consent3 === void 0) return void 0;
  const purpose = act2.kind === "PERSON_APPROVAL" ? "approve" : act2.kind === "PERSON_DENIAL" ? "deny" : "govern";
  return {
    consent: consent3,
    purpose,
    subject: hashOf(without(act2, "consent", "ledgerHead", "signerKeyId", "signature"))
  };
}
function nameOfUse({ consent: { statement: statement2 }, subject: subject2 }) {
  return hashOf([statement2.person, statement2.nonce, subject2]);
}
var People = class {
  credentials = /* @__PURE__ */ new Map();
  /** The `PERSON_REQUIRED` that took effect. */
  required;
  uses = /* @__PURE__ */ new Set();
  wasUsed(consented) {
    return this.uses.has(nameOfUse(consented));
  }
  use(consented) {
    if (consented) this.uses.add(nameOfUse(consented));
  }
  end(credentialId2) {
    const enrolment = this.credentials.get(credentialId2);
    if (enrolment) enrolment.hasEnded = true;
  }
  isByAdmin({ credentialId: credentialId2 }) {
    return this.credentials.get(credentialId2)?.admin ?? false;
  }
  isLastAdmin(credentialId2) {
    const admins = [...this.credentials].filter(([, { admin, hasEnded }]) => admin && !hasEnded);
    return admins.length === 1 && admins[0]?.[0] === credentialId2;
  }
  signerOf({ statement: statement2, credentialId: credentialId2 }) {
    const { kind, publicKey = "" } = this.credentials.get(credentialId2)?.credential ?? {};
    const signedWith = kind === "passkey" ? kind : publicKey.startsWith("sk-") ? "SSH security key" : "SSH key";
    return { name: statement2.person, signedWith, id: credentialId2 };
  }
};

// src/replay/precedents.ts
var Precedents = class {
  /** A root that names no group is a group by itself. Times are in whole milliseconds. */
  groups = /* @__PURE__ */ new Map();
  lastCall(root2, target) {
    return this.groupOf(root2).get(target);
  }
  add(root2, target, at) {
    const group = this.groupOf(root2);
    group.set(target, latest(at, group.get(target) ?? at));
  }
  takeOver(root2, replaced) {
    for (const target of [...root2.document.permittedTargets, ...replaced.document.permittedTargets]) {
      const at = this.lastCall(replaced, target);
      if (at !== void 0) this.add(root2, target, at);
    }
  }
  groupOf(root2) {
    const name2 = root2.document.extensions?.group ?? root2;
    const group = this.groups.get(name2) ?? /* @__PURE__ */ new Map();
    this.groups.set(name2, group);
    return group;
  }
};

// src/replay/records.ts
var MAX_DEPTH2 = 16;
function grantsFrom(grant2) {
  if (grant2.type === "root") return [grant2];
  const grants = [];
  let token2 = grant2;
  for (; token2 && grants.length <= MAX_DEPTH2; token2 = token2.parentToken) grants.push(token2);
  return grant2.root ? [...grants, grant2.root] : grants;
}
function grantsWithTerms(token2) {
  const { constraints = [], budgets = [], approvals = [], holderKeyId } = token2.document.extensions ?? {};
  const hasTerms = constraints.length + budgets.length + approvals.length > 0 || holderKeyId !== void 0;
  return hasTerms ? grantsFrom(token2) : [];
}
function callsFrom(call2) {
  const calls = [call2];
  for (let next = call2.restsOn; next && calls.length <= MAX_DEPTH2; next = next.restsOn) calls.push(next);
  return calls;
}
function outcomeOf(call2) {
  const ran = call2.isAllowed && call2.isRetry ? call2.restsOn ?? call2 : call2;
  return ran.results[0];
}
function hasKnownOutcome(call2) {
  return outcomeOf(call2)?.failures.length === 0;
}
function accountsOver(token2, target) {
  return grantsWithTerms(token2).flatMap(({ accounts }) => accounts).filter(({ budget: budget2 }) => binds(budget2, target));
}
function approvalRulesOver(grants, target) {
  return grants.flatMap(({ document }) => document.extensions?.approvals ?? []).filter((rule) => binds(rule, target));
}

// src/replay/state.ts
var State = class {
  settings;
  evidence;
  // These come from GENESIS. A reference ledger keeps the defaults.
  origin;
  genesisHash;
  version = "pfc-verifier/0.13.0";
  skew = 5000n * MILLISECOND;
  /** The last entry. A line that is no entry raises only `position`. */
  head = { position: -1, hash: "0".repeat(64), recordedAt: 0n };
  /** Each as its number and its hash, since a broken ledger may use a number twice. */
  passedEntries = /* @__PURE__ */ new Set();
  /** How many lines have been passed, be they entries or not. */
  passedLines = 0;
  keys = new Keys();
  people = new People();
  answers = new Answers();
  precedents = new Precedents();
  artifacts = /* @__PURE__ */ new Map();
  /** By the id of their call, the results that stand before it or have none. */
  strayResults = /* @__PURE__ */ new Map();
  grants = [];
  /** The ids of the roots that a valid root has replaced. */
  replaced = /* @__PURE__ */ new Set();
  erased = /* @__PURE__ */ new Set();
  lastReset;
  nonces = /* @__PURE__ */ new Set();
  nullifiers = /* @__PURE__ */ new Set();
  /** By signing key, the highest head among its allowed calls. */
  highestHeads = /* @__PURE__ */ new Map();
  constructor(settings, evidence) {
    this.settings = settings;
    this.evidence = evidence;
  }
  /** The readable artifact with this id, if it has this type. */
  find(type, id) {
    const record = id === void 0 ? void 0 : this.artifacts.get(id);
    return record?.type === type ? record : void 0;
  }
  findGrant(id) {
    return this.find("root", id) ?? this.find("token", id);
  }
  /** The approvers that the grants name for the request that an answer is about. */
  approversOf({ tokenId, target }) {
    const token2 = this.find("token", tokenId);
    return token2 ? approvalRulesOver(grantsFrom(token2), target).flatMap(({ approvers }) => approvers) : [];
  }
  /** The allowed call that took this call's idempotency key, within its token. */
  holderOfIdempotencyKey({ delegation, idempotencyKey }) {
    if (idempotencyKey === void 0) return void 0;
    return this.find("token", delegation.tokenId)?.idempotencyKeys.get(idempotencyKey);
  }
  passEntry(position, hash2) {
    this.passedEntries.add(`${position} ${hash2}`);
  }
  /** Whether an entry with this number and hash has been passed. */
  hasEntry(position, hash2) {
    const { head } = this;
    if (position === head.position && hash2 === head.hash) return true;
    const liesAhead = this.evidence === "bundle" && position >= head.position;
    return !liesAhead && this.passedEntries.has(`${position} ${hash2}`);
  }
  isWithinSkew(one, other) {
    return one <= other + this.skew && other <= one + this.skew;
  }
};

// node_modules/@noble/hashes/hmac.js
var _HMAC = class {
  oHash;
  iHash;
  blockLen;
  outputLen;
  canXOF = false;
  finished = false;
  destroyed = false;
  constructor(hash2, key) {
    ahash(hash2);
    abytes(key, void 0, "key");
    this.iHash = hash2.create();
    if (typeof this.iHash.update !== "function")
      throw new Error("expected Hash instance");
    this.blockLen = this.iHash.blockLen;
    this.outputLen = this.iHash.outputLen;
    const blockLen = this.blockLen;
    const pad = new Uint8Array(blockLen);
    let hashedKey;
    let oHash;
    try {
      if (key.length > blockLen) {
        const keyHash = hash2.create();
        try {
          hashedKey = new Uint8Array(_checkOutputLength(keyHash.outputLen));
          keyHash.update(key).digestInto(hashedKey);
        } finally {
          keyHash.destroy();
        }
      }
      pad.set(hashedKey ?? key);
      for (let i = 0; i < pad.length; i++)
        pad[i] ^= 54;
      this.iHash.update(pad);
      this.oHash = oHash = hash2.create();
      for (let i = 0; i < pad.length; i++)
        pad[i] ^= 54 ^ 92;
      oHash.update(pad);
    } catch (error) {
      this.iHash.destroy();
      oHash?.destroy();
      throw error;
    } finally {
      clean(pad);
      if (hashedKey)
        clean(hashedKey);
    }
  }
  update(buf) {
    aexists(this);
    this.iHash.update(buf);
    return this;
  }
  digestInto(out) {
    aexists(this);
    aoutput(out, this);
    this.finished = true;
    const buf = out.subarray(0, this.outputLen);
    this.iHash.digestInto(buf);
    this.oHash.update(buf);
    this.oHash.digestInto(buf);
    this.destroy();
  }
  digest() {
    aexists(this);
    return _digestOutput(this);
  }
  _cloneInto(to) {
    const existing = to;
    to ||= Object.create(Object.getPrototypeOf(this), {});
    const { oHash, iHash, finished, destroyed, blockLen, outputLen, canXOF } = this;
    to = to;
    to.finished = finished;
    to.destroyed = destroyed;
    to.blockLen = blockLen;
    to.outputLen = outputLen;
    to.canXOF = canXOF;
    to.oHash = oHash._cloneInto(existing?.oHash);
    to.iHash = iHash._cloneInto(existing?.iHash);
    return to;
  }
  clone() {
    return this._cloneInto();
  }
  destroy() {
    this.destroyed = true;
    this.oHash.destroy();
    this.iHash.destroy();
  }
};
var hmac = /* @__PURE__ */ (() => {
  const hmac_ = ((hash2, key, message) => _hashOnce(new _HMAC(hash2, key), message));
  hmac_.create = (hash2, key) => new _HMAC(hash2, key);
  return hmac_;
})();

// node_modules/@noble/curves/abstract/der.js
var _0n5 = /* @__PURE__ */ BigInt(0);
var DERErr = class extends Error {
  constructor(m = "") {
    super(m);
  }
};
var _DER = {
  // asn.1 DER encoding utils
  Err: DERErr,
  // Basic building block is TLV (Tag-Length-Value)
  _tlv: {
    encode: (tag, data) => {
      const { Err: E } = _DER;
      asafenumber(tag, "tag");
      if (tag < 0 || tag > 255)
        throw new E("tlv.encode: wrong tag");
      astring(data, "data");
      if (data.length & 1)
        throw new E("tlv.encode: unpadded data");
      const dataLen = data.length / 2;
      const len = numberToHexUnpadded(dataLen);
      if (len.length / 2 & 128)
        throw new E("tlv.encode: long form length too big");
      const lenLen = dataLen > 127 ? numberToHexUnpadded(len.length / 2 | 128) : "";
      const t = numberToHexUnpadded(tag);
      return t + lenLen + len + data;
    },
    // v - value, l - left bytes (unparsed)
    decode(tag, data) {
      const { Err: E } = _DER;
      data = abytes2(data, void 0, "DER data");
      let pos = 0;
      if (tag < 0 || tag > 255)
        throw new E("tlv.decode: wrong tag");
      if (data.length < 2 || data[pos++] !== tag)
        throw new E("tlv.decode: wrong tlv");
      const first = data[pos++];
      const isLong = !!(first & 128);
      let length = 0;
      if (!isLong)
        length = first;
      else {
        const lenLen = first & 127;
        if (!lenLen)
          throw new E("tlv.decode(long): indefinite length not supported");
        if (lenLen > 4)
          throw new E("tlv.decode(long): byte length is too big");
        const lengthBytes = data.subarray(pos, pos + lenLen);
        if (lengthBytes.length !== lenLen)
          throw new E("tlv.decode: length bytes not complete");
        if (lengthBytes[0] === 0)
          throw new E("tlv.decode(long): zero leftmost byte");
        for (const b of lengthBytes)
          length = length << 8 | b;
        pos += lenLen;
        if (length < 128)
          throw new E("tlv.decode(long): not minimal encoding");
      }
      const v = data.subarray(pos, pos + length);
      if (v.length !== length)
        throw new E("tlv.decode: wrong value length");
      return { v, l: data.subarray(pos + length) };
    }
  },
  // https://crypto.stackexchange.com/a/57734 Leftmost bit of first byte is 'negative' flag,
  // since we always use positive integers here. It must always be empty:
  // - add zero byte if exists
  // - if next byte doesn't have a flag, leading zero is not allowed (minimal encoding)
  _int: {
    encode(num) {
      const { Err: E } = _DER;
      abignumber(num);
      if (num < _0n5)
        throw new E("integer: negative integers are not allowed");
      let hex2 = numberToHexUnpadded(num);
      if (Number.parseInt(hex2[0], 16) & 8)
        hex2 = "00" + hex2;
      if (hex2.length & 1)
        throw new E("unexpected DER parsing assertion: unpadded hex");
      return hex2;
    },
    decode(data) {
      const { Err: E } = _DER;
      if (data.length < 1)
        throw new E("invalid signature integer: empty");
      if (data[0] & 128)
        throw new E("invalid signature integer: negative");
      if (data.length > 1 && data[0] === 0 && !(data[1] & 128))
        throw new E("invalid signature integer: unnecessary leading zero");
      return bytesToNumberBE(data);
    }
  },
  toSig(bytes, maxScalarBytes) {
    const { Err: E, _int: int, _tlv: tlv } = _DER;
    if (maxScalarBytes !== void 0) {
      anumber2(maxScalarBytes, "maxScalarBytes");
      if (maxScalarBytes < 1)
        throw new E("invalid signature: maxScalarBytes must be positive");
    }
    const data = abytes2(bytes, void 0, "signature");
    const { v: seqBytes, l: seqLeftBytes } = tlv.decode(48, data);
    if (seqLeftBytes.length)
      throw new E("invalid signature: left bytes after parsing");
    const { v: rBytes, l: rLeftBytes } = tlv.decode(2, seqBytes);
    const { v: sBytes, l: sLeftBytes } = tlv.decode(2, rLeftBytes);
    if (sLeftBytes.length)
      throw new E("invalid signature: left bytes after parsing");
    if (maxScalarBytes !== void 0 && (rBytes.length > maxScalarBytes || sBytes.length > maxScalarBytes))
      throw new E("invalid signature: integer too large");
    return { r: int.decode(rBytes), s: int.decode(sBytes) };
  },
  hexFromSig(sig) {
    const { _tlv: tlv, _int: int } = _DER;
    validateObject(sig, { r: "bigint", s: "bigint" }, {}, "sig");
    const rs = tlv.encode(2, int.encode(sig.r));
    const ss = tlv.encode(2, int.encode(sig.s));
    const seq = rs + ss;
    return tlv.encode(48, seq);
  }
};
var DER = /* @__PURE__ */ (() => {
  Object.freeze(_DER._tlv);
  Object.freeze(_DER._int);
  return Object.freeze(_DER);
})();

// node_modules/@noble/curves/abstract/weierstrass.js
var divNearest = (num, den) => (num + (num >= 0 ? den : -den) / _2n4) / den;
function _splitEndoScalar(k, basis, n) {
  aInRange("scalar", k, _0n6, n);
  const [[a1, b1], [a2, b2]] = basis;
  const c1 = divNearest(b2 * k, n);
  const c2 = divNearest(-b1 * k, n);
  let k1 = k - c1 * a1 - c2 * a2;
  let k2 = -c1 * b1 - c2 * b2;
  const k1neg = k1 < _0n6;
  const k2neg = k2 < _0n6;
  if (k1neg)
    k1 = -k1;
  if (k2neg)
    k2 = -k2;
  const MAX_NUM = bitMask(Math.ceil(bitLen(n) / 2)) + _1n6;
  if (k1 < _0n6 || k1 >= MAX_NUM || k2 < _0n6 || k2 >= MAX_NUM) {
    throw new Error("splitScalar (endomorphism): failed for k");
  }
  return { k1neg, k1, k2neg, k2 };
}
function validateSigFormat(format) {
  if (typeof format !== "string")
    throw new TypeError("Signature format must be a string, got type=" + typeof format);
  if (!["compact", "recovered", "der"].includes(format))
    throw new RangeError('Signature format must be "compact", "recovered", or "der"');
  return format;
}
function validateSigOpts2(opts, def) {
  validateObject(opts);
  const optsn = {};
  for (let optName of Object.keys(def)) {
    const value2 = _getOwnOption(opts, optName);
    optsn[optName] = value2 === void 0 ? def[optName] : value2;
  }
  abool2(optsn.lowS, "lowS");
  abool2(optsn.prehash, "prehash");
  if (optsn.format !== void 0)
    validateSigFormat(optsn.format);
  return optsn;
}
var _0n6 = /* @__PURE__ */ BigInt(0);
var _1n6 = /* @__PURE__ */ BigInt(1);
var _2n4 = /* @__PURE__ */ BigInt(2);
var _3n2 = /* @__PURE__ */ BigInt(3);
var _4n4 = /* @__PURE__ */ BigInt(4);
function weierstrass(params, extraOpts = {}) {
  const validated = createCurveFields("weierstrass", params, extraOpts);
  const Fp2 = validated.Fp;
  const Fn = validated.Fn;
  let CURVE = validated.CURVE;
  const { h: cofactor, n: CURVE_ORDER } = CURVE;
  validateObject(extraOpts, {}, {
    allowInfinityPoint: "boolean",
    clearCofactor: "function",
    isTorsionFree: "function",
    fromBytes: "function",
    toBytes: "function",
    endo: "object",
    randomBytes: "function"
  });
  const endoOpts = _getOwnOption(extraOpts, "endo");
  const allowInfinityPoint = _getOwnOption(extraOpts, "allowInfinityPoint");
  const clearCofactor = _getOwnOption(extraOpts, "clearCofactor");
  const isTorsionFree = _getOwnOption(extraOpts, "isTorsionFree");
  const fromBytes = _getOwnOption(extraOpts, "fromBytes");
  const toBytes = _getOwnOption(extraOpts, "toBytes");
  const randomBytes4 = _getOwnOption(extraOpts, "randomBytes") ?? randomBytes2;
  let endo;
  if (endoOpts) {
    const beta = _getOwnOption(endoOpts, "beta");
    const basises = _getOwnOption(endoOpts, "basises");
    if (!Fp2.is0(CURVE.a) || typeof beta !== "bigint" || !Array.isArray(basises)) {
      throw new Error('invalid endo: expected "beta": bigint and "basises": array');
    }
    endo = { beta, basises: basises.map((basis) => [...basis]) };
  }
  const lengths = getWLengths(Fp2, Fn);
  function assertCompressionIsSupported() {
    if (!Fp2.isOdd)
      throw new Error("compression is not supported: Field does not have .isOdd()");
  }
  function pointToBytes(_c, point, isCompressed) {
    if (point.is0()) {
      if (!allowInfinityPoint)
        throw new RangeError("bad point: ZERO");
      return Uint8Array.of(0);
    }
    const { x, y } = point.toAffine();
    const bx = Fp2.toBytes(x);
    abool2(isCompressed, "isCompressed");
    if (isCompressed) {
      assertCompressionIsSupported();
      const hasEvenY = !Fp2.isOdd(y);
      return concatBytes2(pprefix(hasEvenY), bx);
    } else {
      return concatBytes2(Uint8Array.of(4), bx, Fp2.toBytes(y));
    }
  }
  function pointFromBytes(bytes) {
    abytes2(bytes, void 0, "Point");
    const { publicKey: comp, publicKeyUncompressed: uncomp } = lengths;
    const length = bytes.length;
    const head = bytes[0];
    const tail = bytes.subarray(1);
    if (allowInfinityPoint && length === 1 && head === 0)
      return { x: Fp2.ZERO, y: Fp2.ZERO };
    if (length === comp && (head === 2 || head === 3)) {
      const x = Fp2.fromBytes(tail);
      if (!Fp2.isValid(x))
        throw new RangeError("bad point: is not on curve, wrong x");
      const y2 = weierstrassEquation(x);
      let y;
      try {
        y = Fp2.sqrt(y2);
      } catch (sqrtError) {
        const err = sqrtError instanceof Error ? ": " + sqrtError.message : "";
        throw new RangeError("bad point: is not on curve, sqrt error" + err);
      }
      if (Fp2.is0(y))
        throw new RangeError("bad point: y=0");
      assertCompressionIsSupported();
      const evenY = Fp2.isOdd(y);
      const evenH = (head & 1) === 1;
      if (evenH !== evenY)
        y = Fp2.neg(y);
      return { x, y };
    } else if (length === uncomp && head === 4) {
      const L = Fp2.BYTES;
      const x = Fp2.fromBytes(tail.subarray(0, L));
      const y = Fp2.fromBytes(tail.subarray(L, L * 2));
      if (!isValidXY(x, y))
        throw new RangeError("bad point: is not on curve");
      if (Fp2.is0(y))
        throw new RangeError("bad point: y=0");
      return { x, y };
    } else {
      throw new RangeError(`bad point: got length ${length}, expected compressed=${comp} or uncompressed=${uncomp}`);
    }
  }
  const encodePoint = toBytes === void 0 ? pointToBytes : toBytes;
  const decodePoint2 = fromBytes === void 0 ? pointFromBytes : fromBytes;
  const b3 = Fp2.mul(CURVE.b, _3n2);
  const mulA = Fp2.is0(CURVE.a) ? (_) => Fp2.ZERO : (x) => Fp2.mul(CURVE.a, x);
  const isAm3 = Fp2.eql(CURVE.a, Fp2.neg(Fp2.mul(Fp2.ONE, _3n2)));
  const B = CURVE.b;
  function weierstrassEquation(x) {
    const x2 = Fp2.sqr(x);
    const x3 = Fp2.mul(x2, x);
    return Fp2.add(Fp2.add(x3, Fp2.mul(x, CURVE.a)), CURVE.b);
  }
  function isValidXY(x, y) {
    const left = Fp2.sqr(y);
    const right = weierstrassEquation(x);
    return Fp2.eql(left, right);
  }
  if (!isValidXY(CURVE.Gx, CURVE.Gy))
    throw new Error("bad curve params: generator point");
  const _4a3 = Fp2.mul(Fp2.pow(CURVE.a, _3n2), _4n4);
  const _27b2 = Fp2.mul(Fp2.sqr(CURVE.b), BigInt(27));
  if (Fp2.is0(Fp2.add(_4a3, _27b2)))
    throw new Error("bad curve params: a or b");
  function acoord(title, n, banZero = false) {
    if (!Fp2.isValid(n) || banZero && Fp2.is0(n))
      throw new RangeError(`bad point coordinate ${title}`);
    return typeof n === "object" && n !== null ? Fp2.create(n) : n;
  }
  function aprjpoint(other) {
    if (!(other instanceof Point2))
      throw new Error("Weierstrass Point expected");
  }
  function splitEndoScalarN(k) {
    if (!endo || !endo.basises)
      throw new Error("no endo");
    return _splitEndoScalar(k, endo.basises, Fn.ORDER);
  }
  function pushWnafPair(points, scalars, p, k) {
    if (!Fn.isValid(k))
      throw new RangeError("invalid scalar: out of range");
    if (endo) {
      const { k1neg, k1, k2neg, k2 } = splitEndoScalarN(k);
      const psi = new Point2(Fp2.mul(p.X, endo.beta), p.Y, p.Z);
      points.push(k1neg ? p.negate() : p, k2neg ? psi.negate() : psi);
      scalars.push(k1, k2);
    } else {
      points.push(p);
      scalars.push(k);
    }
  }
  const validityCache = /* @__PURE__ */ new WeakSet();
  class Point2 {
    static BASE = new Point2(CURVE.Gx, CURVE.Gy, Fp2.ONE);
    static ZERO = new Point2(Fp2.ZERO, Fp2.ONE, Fp2.ZERO);
    static Fp = Fp2;
    static Fn = Fn;
    X;
    Y;
    Z;
    /** Does NOT validate if the point is valid. Use `.assertValidity()`. */
    constructor(X, Y, Z) {
      this.X = acoord("x", X);
      this.Y = acoord("y", Y, true);
      this.Z = acoord("z", Z);
      Object.freeze(this);
    }
    static CURVE() {
      return CURVE;
    }
    /** Does NOT validate if the point is valid. Use `.assertValidity()`. */
    static fromAffine(p) {
      const { x, y } = p || {};
      if (!p || !Fp2.isValid(x) || !Fp2.isValid(y))
        throw new Error("invalid affine point");
      if (p instanceof Point2)
        throw new Error("projective point not allowed");
      if (Fp2.is0(x) && Fp2.is0(y))
        return Point2.ZERO;
      return new Point2(x, y, Fp2.ONE);
    }
    static fromBytes(bytes) {
      const P = Point2.fromAffine(decodePoint2(abytes2(bytes, void 0, "point")));
      P.assertValidity();
      return P;
    }
    static fromHex(hex2) {
      return Point2.fromBytes(hexToBytes2(hex2));
    }
    get x() {
      return this.toAffine().x;
    }
    get y() {
      return this.toAffine().y;
    }
    /**
     * @param isLazy - true will defer table computation until the first multiplication
     */
    precompute(windowSize = 6, isLazy = true) {
      abool2(isLazy, "isLazy");
      wnaf.setWindowSize(this, windowSize);
      if (!isLazy)
        this.multiply(_3n2);
      return this;
    }
    // TODO: return `this`
    /** A point on curve is valid if it conforms to equation. */
    assertValidity() {
      const p = this;
      if (p.is0()) {
        if (allowInfinityPoint && Fp2.is0(p.X) && Fp2.is0(p.Z))
          return;
        throw new RangeError("bad point: ZERO");
      }
      if (validityCache.has(p))
        return;
      const { X, Y, Z } = p;
      const Z2 = Fp2.sqr(Z);
      const left = Fp2.mul(Fp2.sqr(Y), Z);
      const X3 = Fp2.mul(Fp2.sqr(X), X);
      const right = Fp2.add(Fp2.add(X3, mulA(Fp2.mul(X, Z2))), Fp2.mul(CURVE.b, Fp2.mul(Z2, Z)));
      if (!Fp2.eql(left, right))
        throw new RangeError("bad point: equation left != right");
      if (!p.isTorsionFree())
        throw new RangeError("bad point: not in prime-order subgroup");
      validityCache.add(p);
    }
    hasEvenY() {
      const { y } = this.toAffine();
      if (!Fp2.isOdd)
        throw new Error("Field doesn't support isOdd");
      return !Fp2.isOdd(y);
    }
    /** Compare one point to another. */
    equals(other) {
      aprjpoint(other);
      const { X: X1, Y: Y1, Z: Z1 } = this;
      const { X: X2, Y: Y2, Z: Z2 } = other;
      const U1 = Fp2.eql(Fp2.mul(X1, Z2), Fp2.mul(X2, Z1));
      const U2 = Fp2.eql(Fp2.mul(Y1, Z2), Fp2.mul(Y2, Z1));
      return U1 && U2;
    }
    /** Flips point to one corresponding to (x, -y) in Affine coordinates. */
    negate() {
      return new Point2(this.X, Fp2.neg(this.Y), this.Z);
    }
    // Renes-Costello-Batina exception-free doubling formula.
    // There is 30% faster Jacobian formula, but it is not complete.
    // https://eprint.iacr.org/2015/1060, algorithm 3
    // Cost: 8M + 3S + 3*a + 2*b3 + 15add.
    double() {
      const { X: X1, Y: Y1, Z: Z1 } = this;
      if (isAm3) {
        let t02 = Fp2.sqr(X1), t12 = Fp2.sqr(Y1), t22 = Fp2.sqr(Z1);
        let t32 = Fp2.mul(X1, Y1);
        t32 = Fp2.addN(t32, t32);
        let Z32 = Fp2.mul(X1, Z1);
        Z32 = Fp2.addN(Z32, Z32);
        let Y32 = Fp2.mul(B, t22);
        Y32 = Fp2.subN(Y32, Z32);
        let X32 = Fp2.addN(Y32, Y32);
        Y32 = Fp2.addN(X32, Y32);
        X32 = Fp2.subN(t12, Y32);
        Y32 = Fp2.addN(t12, Y32);
        Y32 = Fp2.mul(X32, Y32);
        X32 = Fp2.mul(X32, t32);
        t32 = Fp2.addN(t22, t22);
        t22 = Fp2.addN(t22, t32);
        Z32 = Fp2.mul(B, Z32);
        Z32 = Fp2.subN(Z32, t22);
        Z32 = Fp2.subN(Z32, t02);
        t32 = Fp2.addN(Z32, Z32);
        Z32 = Fp2.addN(Z32, t32);
        t32 = Fp2.addN(t02, t02);
        t02 = Fp2.addN(t32, t02);
        t02 = Fp2.subN(t02, t22);
        t02 = Fp2.mul(t02, Z32);
        Y32 = Fp2.add(Y32, t02);
        t02 = Fp2.mul(Y1, Z1);
        t02 = Fp2.addN(t02, t02);
        Z32 = Fp2.mul(t02, Z32);
        X32 = Fp2.sub(X32, Z32);
        Z32 = Fp2.mul(t02, t12);
        Z32 = Fp2.add(Z32, Z32);
        Z32 = Fp2.add(Z32, Z32);
        return new Point2(X32, Y32, Z32);
      }
      let X3 = Fp2.ZERO, Y3 = Fp2.ZERO, Z3 = Fp2.ZERO;
      let t0 = Fp2.mul(X1, X1);
      let t1 = Fp2.mul(Y1, Y1);
      let t2 = Fp2.mul(Z1, Z1);
      let t3 = Fp2.mul(X1, Y1);
      t3 = Fp2.add(t3, t3);
      Z3 = Fp2.mul(X1, Z1);
      Z3 = Fp2.add(Z3, Z3);
      X3 = mulA(Z3);
      Y3 = Fp2.mul(b3, t2);
      Y3 = Fp2.add(X3, Y3);
      X3 = Fp2.sub(t1, Y3);
      Y3 = Fp2.add(t1, Y3);
      Y3 = Fp2.mul(X3, Y3);
      X3 = Fp2.mul(t3, X3);
      Z3 = Fp2.mul(b3, Z3);
      t2 = mulA(t2);
      t3 = Fp2.sub(t0, t2);
      t3 = mulA(t3);
      t3 = Fp2.add(t3, Z3);
      Z3 = Fp2.add(t0, t0);
      t0 = Fp2.add(Z3, t0);
      t0 = Fp2.add(t0, t2);
      t0 = Fp2.mul(t0, t3);
      Y3 = Fp2.add(Y3, t0);
      t2 = Fp2.mul(Y1, Z1);
      t2 = Fp2.add(t2, t2);
      t0 = Fp2.mul(t2, t3);
      X3 = Fp2.sub(X3, t0);
      Z3 = Fp2.mul(t2, t1);
      Z3 = Fp2.add(Z3, Z3);
      Z3 = Fp2.add(Z3, Z3);
      return new Point2(X3, Y3, Z3);
    }
    // Renes-Costello-Batina exception-free addition formula.
    // There is 30% faster Jacobian formula, but it is not complete.
    // https://eprint.iacr.org/2015/1060, algorithm 1
    // Cost: 12M + 0S + 3*a + 3*b3 + 23add.
    add(other) {
      aprjpoint(other);
      const { X: X1, Y: Y1, Z: Z1 } = this;
      const { X: X2, Y: Y2, Z: Z2 } = other;
      if (isAm3) {
        let t02 = Fp2.mul(X1, X2), t12 = Fp2.mul(Y1, Y2), t22 = Fp2.mul(Z1, Z2);
        let t32 = Fp2.addN(X1, Y1);
        let t42 = Fp2.addN(X2, Y2);
        t32 = Fp2.mul(t32, t42);
        t42 = Fp2.addN(t02, t12);
        t32 = Fp2.subN(t32, t42);
        t42 = Fp2.addN(Y1, Z1);
        let X32 = Fp2.addN(Y2, Z2);
        t42 = Fp2.mul(t42, X32);
        X32 = Fp2.addN(t12, t22);
        t42 = Fp2.subN(t42, X32);
        X32 = Fp2.addN(X1, Z1);
        let Y32 = Fp2.addN(X2, Z2);
        X32 = Fp2.mul(X32, Y32);
        Y32 = Fp2.addN(t02, t22);
        Y32 = Fp2.subN(X32, Y32);
        let Z32 = Fp2.mul(B, t22);
        X32 = Fp2.subN(Y32, Z32);
        Z32 = Fp2.addN(X32, X32);
        X32 = Fp2.addN(X32, Z32);
        Z32 = Fp2.subN(t12, X32);
        X32 = Fp2.addN(t12, X32);
        Y32 = Fp2.mul(B, Y32);
        t12 = Fp2.addN(t22, t22);
        t22 = Fp2.addN(t12, t22);
        Y32 = Fp2.subN(Y32, t22);
        Y32 = Fp2.subN(Y32, t02);
        t12 = Fp2.addN(Y32, Y32);
        Y32 = Fp2.addN(t12, Y32);
        t12 = Fp2.addN(t02, t02);
        t02 = Fp2.addN(t12, t02);
        t02 = Fp2.subN(t02, t22);
        t12 = Fp2.mul(t42, Y32);
        t22 = Fp2.mul(t02, Y32);
        Y32 = Fp2.mul(X32, Z32);
        Y32 = Fp2.add(Y32, t22);
        X32 = Fp2.mul(t32, X32);
        X32 = Fp2.sub(X32, t12);
        Z32 = Fp2.mul(t42, Z32);
        t12 = Fp2.mul(t32, t02);
        Z32 = Fp2.add(Z32, t12);
        return new Point2(X32, Y32, Z32);
      }
      let X3 = Fp2.ZERO, Y3 = Fp2.ZERO, Z3 = Fp2.ZERO;
      let t0 = Fp2.mul(X1, X2);
      let t1 = Fp2.mul(Y1, Y2);
      let t2 = Fp2.mul(Z1, Z2);
      let t3 = Fp2.add(X1, Y1);
      let t4 = Fp2.add(X2, Y2);
      t3 = Fp2.mul(t3, t4);
      t4 = Fp2.add(t0, t1);
      t3 = Fp2.sub(t3, t4);
      t4 = Fp2.add(X1, Z1);
      let t5 = Fp2.add(X2, Z2);
      t4 = Fp2.mul(t4, t5);
      t5 = Fp2.add(t0, t2);
      t4 = Fp2.sub(t4, t5);
      t5 = Fp2.add(Y1, Z1);
      X3 = Fp2.add(Y2, Z2);
      t5 = Fp2.mul(t5, X3);
      X3 = Fp2.add(t1, t2);
      t5 = Fp2.sub(t5, X3);
      Z3 = mulA(t4);
      X3 = Fp2.mul(b3, t2);
      Z3 = Fp2.add(X3, Z3);
      X3 = Fp2.sub(t1, Z3);
      Z3 = Fp2.add(t1, Z3);
      Y3 = Fp2.mul(X3, Z3);
      t1 = Fp2.add(t0, t0);
      t1 = Fp2.add(t1, t0);
      t2 = mulA(t2);
      t4 = Fp2.mul(b3, t4);
      t1 = Fp2.add(t1, t2);
      t2 = Fp2.sub(t0, t2);
      t2 = mulA(t2);
      t4 = Fp2.add(t4, t2);
      t0 = Fp2.mul(t1, t4);
      Y3 = Fp2.add(Y3, t0);
      t0 = Fp2.mul(t5, t4);
      X3 = Fp2.mul(t3, X3);
      X3 = Fp2.sub(X3, t0);
      t0 = Fp2.mul(t3, t1);
      Z3 = Fp2.mul(t5, Z3);
      Z3 = Fp2.add(Z3, t0);
      return new Point2(X3, Y3, Z3);
    }
    subtract(other) {
      aprjpoint(other);
      return this.add(other.negate());
    }
    is0() {
      return this.equals(Point2.ZERO);
    }
    /**
     * Constant time multiplication.
     * Uses precomputed tables (signed fixed-window wNAF) when available.
     * Uses scalar blinding and avoids endomorphism splitting in the secret-scalar path.
     * @param scalar - by which the point would be multiplied
     * @returns New point
     */
    multiply(scalar2) {
      if (!Fn.isValidNot0(scalar2))
        throw new RangeError("invalid scalar: out of range");
      const { p, f } = wnaf.mulSecret(this, scalar2, cofactor, normalize);
      return normalize([p, f])[0];
    }
    /**
     * Non-constant-time multiplication. Uses width-4 wNAF with GLV endomorphism splitting
     * when available (two half-width scalars sharing one halved doubling chain).
     * It's faster, but should only be used when you don't care about
     * an exposed secret key e.g. sig verification, which works over *public* keys.
     */
    multiplyUnsafe(scalar2) {
      const p = this;
      const sc = scalar2;
      if (!Fn.isValid(sc))
        throw new RangeError("invalid scalar: out of range");
      if (sc === _0n6 || p.is0())
        return Point2.ZERO;
      if (sc === _1n6)
        return p;
      if (wnaf.hasWindowSize(this))
        return wnaf.mulUnsafe(p, sc, normalize);
      const points = [];
      const scalars = [];
      pushWnafPair(points, scalars, p, sc);
      return mulAddUnsafe(Point2, points, scalars);
    }
    /**
     * Non-constant-time double-scalar multiplication `a⋅this + b⋅other` (Strauss–Shamir).
     * Both walks share one doubling chain via {@link mulAddUnsafe}, and GLV endomorphism
     * (when available) halves the chain again by splitting each scalar into two half-width
     * parts. Used by ECDSA verification and public-key recovery for `R = u1⋅G + u2⋅P`.
     * Only for public scalars.
     */
    mulAddUnsafe(a, other, b) {
      aprjpoint(other);
      const points = [];
      const scalars = [];
      pushWnafPair(points, scalars, this, a);
      pushWnafPair(points, scalars, other, b);
      return mulAddUnsafe(Point2, points, scalars);
    }
    /**
     * Converts Projective point to affine (x, y) coordinates.
     * (X, Y, Z) ∋ (x=X/Z, y=Y/Z).
     * @param invertedZ - Z^-1 (inverted zero) - optional, precomputation is useful for invertBatch
     */
    toAffine(invertedZ) {
      const p = this;
      let iz = invertedZ;
      if (iz != null && !Fp2.isValid(iz))
        throw new RangeError('"invertedZ" expected valid field element');
      const { X, Y, Z } = p;
      if (Fp2.eql(Z, Fp2.ONE))
        return { x: X, y: Y };
      const is0 = p.is0();
      if (iz == null)
        iz = is0 ? Fp2.ONE : Fp2.inv(Z);
      const x = Fp2.mul(X, iz);
      const y = Fp2.mul(Y, iz);
      const zz = Fp2.mul(Z, iz);
      if (is0)
        return { x: Fp2.ZERO, y: Fp2.ZERO };
      if (!Fp2.eql(zz, Fp2.ONE))
        throw new Error("invZ was invalid");
      return { x, y };
    }
    /**
     * Checks whether Point is free of torsion elements (is in prime subgroup).
     * Always torsion-free for cofactor=1 curves.
     */
    isTorsionFree() {
      if (cofactor === _1n6)
        return true;
      if (isTorsionFree)
        return isTorsionFree(Point2, this);
      return wnaf.mulUnsafe(this, CURVE_ORDER).is0();
    }
    clearCofactor() {
      if (cofactor === _1n6)
        return this;
      if (clearCofactor)
        return clearCofactor(Point2, this);
      return cofactor < Fn.ORDER ? this.multiplyUnsafe(cofactor) : wnaf.mulUnsafe(this, cofactor, normalize);
    }
    isSmallOrder() {
      if (cofactor === _1n6)
        return this.is0();
      return this.clearCofactor().is0();
    }
    toBytes(isCompressed = true) {
      abool2(isCompressed, "isCompressed");
      this.assertValidity();
      return encodePoint(Point2, this, isCompressed);
    }
    toHex(isCompressed = true) {
      return bytesToHex2(this.toBytes(isCompressed));
    }
    toString() {
      return `<Point ${this.is0() ? "ZERO" : this.toHex()}>`;
    }
  }
  const normalize = (points) => normalizeZ(Point2, points);
  const wnaf = new ScalarMultiplier(Point2, randomBytes4);
  if (wnaf.bits >= 6)
    Point2.BASE.precompute(6);
  Object.freeze(Point2.prototype);
  Object.freeze(Point2);
  return Point2;
}
function pprefix(hasEvenY) {
  return Uint8Array.of(hasEvenY ? 2 : 3);
}
function getWLengths(Fp2, Fn) {
  return {
    secretKey: Fn.BYTES,
    publicKey: 1 + Fp2.BYTES,
    publicKeyUncompressed: 1 + 2 * Fp2.BYTES,
    publicKeyHasPrefix: true,
    // Raw compact `(r || s)` signature width; DER and recovered signatures use
    // different lengths outside this helper.
    signature: 2 * Fn.BYTES
  };
}
function ecdh(Point2, ecdhOpts = {}) {
  validatePointCons(Point2);
  validateObject(ecdhOpts, {}, { randomBytes: "function" });
  const { Fn } = Point2;
  const randomBytes_ = _getOwnOption(ecdhOpts, "randomBytes") ?? randomBytes2;
  const lengths = Object.assign(getWLengths(Point2.Fp, Fn), {
    seed: Math.max(getMinHashLength(Fn.ORDER), 16)
  });
  function isValidSecretKey(secretKey) {
    try {
      const num = Fn.fromBytes(secretKey);
      return Fn.isValidNot0(num);
    } catch (error) {
      return false;
    }
  }
  function isValidPublicKey(publicKey, isCompressed) {
    const { publicKey: comp, publicKeyUncompressed } = lengths;
    if (isCompressed !== void 0)
      abool2(isCompressed, "isCompressed");
    try {
      const l = publicKey.length;
      if (isCompressed === true && l !== comp)
        return false;
      if (isCompressed === false && l !== publicKeyUncompressed)
        return false;
      return !Point2.fromBytes(publicKey).is0();
    } catch (error) {
      return false;
    }
  }
  function randomSecretKey(seed) {
    seed = seed === void 0 ? randomBytes_(lengths.seed) : seed;
    return mapHashToField(abytes2(seed, lengths.seed, "seed"), Fn.ORDER);
  }
  function getPublicKey(secretKey, isCompressed = true) {
    return Point2.BASE.multiply(Fn.fromBytes(secretKey)).toBytes(isCompressed);
  }
  function isProbPub(item) {
    const { secretKey, publicKey, publicKeyUncompressed } = lengths;
    const allowedLengths = Fn._lengths;
    if (!isBytes2(item))
      return void 0;
    const l = abytes2(item, void 0, "key").length;
    const isPub = l === publicKey || l === publicKeyUncompressed;
    const isSec = l === secretKey || !!allowedLengths?.includes(l);
    if (isPub && isSec)
      return void 0;
    return isPub;
  }
  function getSharedSecret(secretKeyA, publicKeyB, isCompressed = true) {
    if (isProbPub(secretKeyA) === true)
      throw new Error("first arg must be private key");
    if (isProbPub(publicKeyB) === false)
      throw new Error("second arg must be public key");
    const s = Fn.fromBytes(secretKeyA);
    const b = Point2.fromBytes(publicKeyB);
    if (b.is0())
      throw new Error("invalid public key: point at infinity");
    return b.multiply(s).toBytes(isCompressed);
  }
  const utils = {
    isValidSecretKey,
    isValidPublicKey,
    randomSecretKey
  };
  const keygen = createKeygen(randomSecretKey, getPublicKey);
  Object.freeze(utils);
  Object.freeze(lengths);
  return Object.freeze({ getPublicKey, getSharedSecret, keygen, Point: Point2, utils, lengths });
}
function ecdsa(Point2, hash2, ecdsaOpts = {}) {
  validatePointCons(Point2);
  const hash_ = hash2;
  ahash(hash_);
  validateObject(ecdsaOpts, {}, {
    hmac: "function",
    lowS: "boolean",
    randomBytes: "function",
    bits2int: "function",
    bits2int_modN: "function"
  });
  const opts = /* @__PURE__ */ Object.create(null);
  for (const k of ["hmac", "lowS", "randomBytes", "bits2int", "bits2int_modN"]) {
    const v = _getOwnOption(ecdsaOpts, k);
    if (v !== void 0)
      opts[k] = v;
  }
  const randomBytes4 = opts.randomBytes === void 0 ? randomBytes2 : opts.randomBytes;
  const hmac2 = opts.hmac === void 0 ? (key, msg) => hmac(hash_, key, msg) : opts.hmac;
  const { Fp: Fp2, Fn } = Point2;
  const { ORDER: CURVE_ORDER, BITS: fnBits } = Fn;
  const blindLength = getMinHashLength(CURVE_ORDER);
  const csprng = probeRandomBytes(randomBytes4, blindLength);
  const { keygen, getPublicKey, getSharedSecret, utils, lengths } = ecdh(Point2, opts);
  const defaultSigOpts = {
    prehash: true,
    lowS: typeof opts.lowS === "boolean" ? opts.lowS : true,
    format: "compact",
    extraEntropy: false
  };
  const hasLargeRecoveryLifts = CURVE_ORDER * _2n4 + _1n6 < Fp2.ORDER;
  function isBiggerThanHalfOrder(number2) {
    const HALF = CURVE_ORDER >> _1n6;
    return number2 > HALF;
  }
  function validateRS(title, num) {
    if (!Fn.isValidNot0(num))
      throw new Error(`invalid signature ${title}: out of range 1..Point.Fn.ORDER`);
    return num;
  }
  function assertFieldSignIsSupported() {
    if (!Fp2.isOdd)
      throw new Error("Field doesn't support isOdd");
  }
  function getRecoveryBit(x, y, r) {
    assertFieldSignIsSupported();
    return (x === r ? 0 : 2) | Number(Fp2.isOdd(y));
  }
  function assertRecoverableCurve() {
    if (hasLargeRecoveryLifts)
      throw new Error('"recovered" sig type is not supported for cofactor >2 curves');
  }
  function validateSigLength(bytes, format) {
    validateSigFormat(format);
    const size = lengths.signature;
    const sizer = format === "compact" ? size : format === "recovered" ? size + 1 : void 0;
    return abytes2(bytes, sizer);
  }
  class Signature {
    r;
    s;
    recovery;
    constructor(r, s, recovery) {
      this.r = validateRS("r", r);
      this.s = validateRS("s", s);
      if (recovery != null) {
        assertRecoverableCurve();
        if (![0, 1, 2, 3].includes(recovery))
          throw new Error("invalid recovery id");
        this.recovery = recovery;
      }
      Object.freeze(this);
    }
    static fromBytes(bytes, format = defaultSigOpts.format) {
      validateSigLength(bytes, format);
      let recid;
      if (format === "der") {
        if (bytes.length > 2 * Fn.BYTES + 16)
          throw new DER.Err("invalid signature: DER signature too long");
        const { r: r2, s: s2 } = DER.toSig(abytes2(bytes), Fn.BYTES + 1);
        return new Signature(r2, s2);
      }
      if (format === "recovered") {
        recid = bytes[0];
        format = "compact";
        bytes = bytes.subarray(1);
      }
      const L = lengths.signature / 2;
      const r = bytes.subarray(0, L);
      const s = bytes.subarray(L, L * 2);
      return new Signature(Fn.fromBytes(r), Fn.fromBytes(s), recid);
    }
    static fromHex(hex2, format) {
      return this.fromBytes(hexToBytes2(hex2), format);
    }
    assertRecovery() {
      const { recovery } = this;
      if (recovery == null)
        throw new Error("invalid recovery id: must be present");
      return recovery;
    }
    addRecoveryBit(recovery) {
      return new Signature(this.r, this.s, recovery);
    }
    // Unlike the top-level helper below, this method expects a digest that has
    // already been hashed to the curve's message representative.
    recoverPublicKey(messageHash) {
      const { r, s } = this;
      const recovery = this.assertRecovery();
      const radj = recovery === 2 || recovery === 3 ? r + CURVE_ORDER : r;
      if (!Fp2.isValid(radj))
        throw new Error("invalid recovery id: sig.r+curve.n != R.x");
      const x = Fp2.toBytes(radj);
      const R = Point2.fromBytes(concatBytes2(pprefix((recovery & 1) === 0), x));
      const ir = Fn.inv(radj);
      const h = bits2int_modN(abytes2(messageHash, void 0, "msgHash"));
      const u1 = Fn.create(-h * ir);
      const u2 = Fn.create(s * ir);
      const Q2 = Point2.BASE.mulAddUnsafe(u1, R, u2);
      if (Q2.is0())
        throw new Error("invalid recovery: point at infinify");
      Q2.assertValidity();
      return Q2;
    }
    // Signatures should be low-s, to prevent malleability.
    hasHighS() {
      return isBiggerThanHalfOrder(this.s);
    }
    toBytes(format = defaultSigOpts.format) {
      validateSigFormat(format);
      if (format === "der")
        return hexToBytes2(DER.hexFromSig(this));
      const { r, s } = this;
      const rb = Fn.toBytes(r);
      const sb = Fn.toBytes(s);
      if (format === "recovered") {
        assertRecoverableCurve();
        return concatBytes2(Uint8Array.of(this.assertRecovery()), rb, sb);
      }
      return concatBytes2(rb, sb);
    }
    toHex(format) {
      return bytesToHex2(this.toBytes(format));
    }
  }
  Object.freeze(Signature.prototype);
  Object.freeze(Signature);
  const bits2int = opts.bits2int === void 0 ? function bits2int_def(bytes) {
    if (bytes.length > 8192)
      throw new Error("input is too large");
    const num = bytesToNumberBE(bytes);
    const delta = bytes.length * 8 - fnBits;
    return delta > 0 ? num >> BigInt(delta) : num;
  } : opts.bits2int;
  const bits2int_modN = opts.bits2int_modN === void 0 ? function bits2int_modN_def(bytes) {
    return Fn.create(bits2int(bytes));
  } : opts.bits2int_modN;
  const ORDER_MASK = bitMask(fnBits);
  function int2octets(num) {
    aInRange("num < 2^" + fnBits, num, _0n6, ORDER_MASK);
    return Fn.toBytes(num);
  }
  function validateMsgAndHash(message, prehash) {
    abytes2(message, void 0, "message");
    return prehash ? abytes2(hash_(message), void 0, "prehashed message") : message;
  }
  function prepSig(message, secretKey, opts2) {
    const { lowS, prehash, extraEntropy, format } = validateSigOpts2(opts2, defaultSigOpts);
    message = validateMsgAndHash(message, prehash);
    const h1int = bits2int_modN(message);
    const d = Fn.fromBytes(secretKey);
    if (!Fn.isValidNot0(d))
      throw new Error("invalid private key");
    const seedArgs = [int2octets(d), int2octets(h1int)];
    if (extraEntropy !== false) {
      const e = extraEntropy === true ? randomBytes4(lengths.secretKey) : extraEntropy;
      seedArgs.push(abytes2(e, void 0, "extraEntropy"));
    }
    const seed = concatBytes2(...seedArgs);
    const m = h1int;
    function k2sig(kBytes) {
      const k = bits2int(kBytes);
      if (!Fn.isValidNot0(k))
        return;
      const q = Point2.BASE.multiply(k).toAffine();
      const r = Fn.create(q.x);
      if (r === _0n6)
        return;
      let s;
      if (csprng !== void 0) {
        const b = bytesToNumberBE(mapHashToField(csprng(blindLength), CURVE_ORDER));
        const ibk = Fn.inv(Fn.mul(b, k));
        const bm = Fn.mul(b, m);
        const bd = Fn.mul(b, d);
        s = Fn.create(ibk * Fn.create(bm + bd * r));
      } else {
        const ik = invertCt(k, CURVE_ORDER);
        s = Fn.create(ik * Fn.create(m + r * d));
      }
      if (s === _0n6)
        return;
      let recovery = getRecoveryBit(q.x, q.y, r);
      let normS = s;
      if (lowS && isBiggerThanHalfOrder(s)) {
        normS = Fn.neg(s);
        recovery ^= 1;
      }
      return new Signature(r, normS, hasLargeRecoveryLifts ? void 0 : recovery);
    }
    return { seed, k2sig, format };
  }
  function sign(message, secretKey, opts2 = {}) {
    const { seed, k2sig, format } = prepSig(message, secretKey, opts2);
    const drbg = createHmacDrbg(hash_.outputLen, Fn.BYTES, hmac2);
    const sig = drbg(seed, k2sig);
    return sig.toBytes(format);
  }
  let publicKeyLengths;
  function getPublicKeyLengths() {
    if (publicKeyLengths !== void 0)
      return publicKeyLengths;
    const res = [];
    const encodings = [
      [Point2.BASE, true],
      [Point2.BASE, false],
      [Point2.ZERO, true]
    ];
    for (const [p, isCompressed] of encodings) {
      try {
        const len = p.toBytes(isCompressed).length;
        if (!res.includes(len))
          res.push(len);
      } catch {
      }
    }
    return publicKeyLengths = res;
  }
  function verify2(signature2, message, publicKey, opts2 = {}) {
    const { lowS, prehash, format } = validateSigOpts2(opts2, defaultSigOpts);
    publicKey = abytes2(publicKey, void 0, "publicKey");
    const pubLens = getPublicKeyLengths();
    if (!pubLens.includes(publicKey.length))
      throw new RangeError(`"publicKey" expected Uint8Array of length ${pubLens.join(" or ")}, got length=${publicKey.length}`);
    message = validateMsgAndHash(message, prehash);
    if (!isBytes2(signature2)) {
      const end = signature2 instanceof Signature ? ", use sig.toBytes()" : "";
      throw new TypeError("verify expects Uint8Array signature" + end);
    }
    validateSigLength(signature2, format);
    try {
      const sig = Signature.fromBytes(signature2, format);
      const P = Point2.fromBytes(publicKey);
      if (P.is0())
        return false;
      if (lowS && sig.hasHighS())
        return false;
      const { r, s } = sig;
      const h = bits2int_modN(message);
      const is = Fn.inv(s);
      const u1 = Fn.create(h * is);
      const u2 = Fn.create(r * is);
      const R = Point2.BASE.mulAddUnsafe(u1, P, u2);
      if (R.is0())
        return false;
      const q = R.toAffine();
      const v = Fn.create(q.x);
      if (v !== r)
        return false;
      if (format === "recovered" && sig.recovery !== getRecoveryBit(q.x, q.y, r))
        return false;
      return true;
    } catch (e) {
      return false;
    }
  }
  function recoverPublicKey(signature2, message, opts2 = {}) {
    const { prehash } = validateSigOpts2(opts2, defaultSigOpts);
    message = validateMsgAndHash(message, prehash);
    return Signature.fromBytes(signature2, "recovered").recoverPublicKey(message).toBytes();
  }
  return Object.freeze({
    keygen,
    getPublicKey,
    getSharedSecret,
    utils,
    lengths,
    Point: Point2,
    sign,
    verify: verify2,
    recoverPublicKey,
    Signature,
    hash: hash_
  });
}

// node_modules/@noble/curves/nist.js
var p256_CURVE = /* @__PURE__ */ (() => ({
  p: BigInt("0xffffffff00000001000000000000000000000000ffffffffffffffffffffffff"),
  n: BigInt("0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551"),
  h: BigInt(1),
  a: BigInt("0xffffffff00000001000000000000000000000000fffffffffffffffffffffffc"),
  b: BigInt("0x5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604b"),
  Gx: BigInt("0x6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"),
  Gy: BigInt("0x4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5")
}))();
var p256_Point = /* @__PURE__ */ weierstrass(p256_CURVE);
var p256 = /* @__PURE__ */ ecdsa(p256_Point, sha256);

// src/crypto/consents.ts
var SSH_MAGIC = utf8("SSHSIG");
var SSH_HASHES = { sha256, sha512 };
var USER_PRESENT = 1;
var USER_PRESENT_AND_VERIFIED = 5;
function verifyEcdsa(point, message, read) {
  try {
    return p256.verify(read().toBytes(), message, point, { lowS: false });
  } catch {
    return false;
  }
}
function verifySshEcdsa(point, message, signature2) {
  const [r, s] = readStrings(signature2, 2) ?? [];
  const isNegative = (number2) => (number2[0] ?? 0) >= 128;
  if (!r || !s || isNegative(r) || isNegative(s)) return false;
  return verifyEcdsa(point, message, () => new p256.Signature(bytesToNumberBE(r), bytesToNumberBE(s)));
}
function sshSignatureHolds(publicKey, consent3, message) {
  const key = sshKey(publicKey);
  const blob2 = fromBase64(consent3.signature);
  if (!key || !blob2 || consent3.authenticatorData !== void 0 || consent3.clientData !== void 0)
    return false;
  return Object.entries(SSH_HASHES).some(([name2, hash2]) => {
    const start = concatBytes(SSH_MAGIC, Uint8Array.of(0, 0, 0, 1), writeStrings(key.blob, "pfc", "", name2));
    const [inner] = readStrings(blob2.subarray(start.length), 1) ?? [];
    if (!inner || !equalBytes(blob2.subarray(0, start.length), start)) return false;
    const [type, signature2, flagsAndCounter] = readStrings(inner, 2, key.application ? 5 : 0) ?? [];
    if (!type || !signature2 || !flagsAndCounter || !equalBytes(type, utf8(key.type))) return false;
    let signed = concatBytes(SSH_MAGIC, writeStrings("pfc", "", name2, hash2(message)));
    if (key.application) {
      if (!((flagsAndCounter[0] ?? 0) & USER_PRESENT)) return false;
      signed = concatBytes(sha256(key.application), flagsAndCounter, sha256(signed));
    }
    return (key.curve === "p256" ? verifySshEcdsa : verifyEd25519)(key.point, signed, signature2);
  });
}
function clientDataHolds(bytes, origin, message) {
  let data;
  try {
    data = parseJson(bytes);
  } catch (error) {
    if (error instanceof JsonError) return false;
    throw error;
  }
  if (!isObject(data) || typeof data.origin !== "string") return false;
  const challenge = toBase64(sha256(message)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  const anyPort = origin === "http://localhost";
  return data.type === "webauthn.get" && (data.crossOrigin === void 0 || data.crossOrigin === false) && data.challenge === challenge && (anyPort ? data.origin.replace(/:[0-9]{1,5}$/, "") : data.origin) === origin;
}
function passkeySignatureHolds(credential2, consent3, message) {
  const key = passkeyKey(credential2.publicKey);
  const signature2 = fromBase64(consent3.signature);
  const authenticator = fromBase64(consent3.authenticatorData ?? "");
  const client = fromBase64(consent3.clientData ?? "");
  if (!key || !signature2 || !authenticator || !client || credential2.rpId === void 0) return false;
  const asked = authenticator.length >= 37 && equalBytes(authenticator.subarray(0, 32), sha256(utf8(credential2.rpId))) && ((authenticator[32] ?? 0) & USER_PRESENT_AND_VERIFIED) === USER_PRESENT_AND_VERIFIED && clientDataHolds(client, credential2.origin, message);
  if (!asked) return false;
  const signed = concatBytes(authenticator, sha256(client));
  return key.curve === "p256" ? verifyEcdsa(key.point, signed, () => p256.Signature.fromBytes(signature2, "der")) : verifyEd25519(key.point, signed, signature2);
}
function consentSignatureHolds(credential2, consent3, message) {
  return credential2.kind === "ssh" ? sshSignatureHolds(credential2.publicKey, consent3, message) : passkeySignatureHolds(credential2, consent3, message);
}

// src/replay/budgets.ts
function statedAmount(call2, field) {
  const stated = (call2.extensions?.spent ?? []).filter((spent) => sameField(spent.field, field));
  return stated.map(({ amount }) => amountUnits(amount)).sort((one, other) => Number(other - one))[0];
}
function costOf(call2, { field = [] }) {
  return field.length === 0 ? amountUnits("1") : statedAmount(call2, field) ?? 0n;
}
var Account = class {
  budget;
  total = 0n;
  /** In order of time. Old ones stay, since a reset of the clock can make them count again. */
  charges = [];
  /** The latest time that a reset of the clock has taken from a charge. */
  takenByReset;
  constructor(budget2) {
    this.budget = budget2;
  }
  allows(amount, now) {
    const uncounted = this.budget.periodMs === void 0 ? 0n : this.charges[this.firstCounted(now)]?.before;
    return this.total - (uncounted ?? this.total) + amount <= amountUnits(this.budget.limit);
  }
  charge(amount, now) {
    if (this.budget.periodMs !== void 0) this.charges.push({ at: this.timeOf(now), before: this.total });
    this.total += amount;
  }
  resetClock(now) {
    for (const charge of this.charges.slice(this.charges.findLastIndex(({ at }) => at <= now) + 1)) {
      this.takenByReset = latest(this.takenByReset ?? charge.at, charge.at);
      charge.at = now;
    }
  }
  wasHastenedByReset(now) {
    return this.takenByReset !== void 0 && this.takenByReset > this.periodStart(now);
  }
  /** Starts from the matching account of a root that is replaced, if that has one. */
  takeOver(accounts, keepsTotals, now) {
    const { target, field, periodMs } = this.budget;
    const earlier = accounts.find(
      ({ budget: budget2 }) => budget2.target === target && budget2.periodMs === periodMs && sameField(budget2.field, field)
    );
    if (earlier === void 0 || periodMs === void 0 && !keepsTotals) return;
    this.total = earlier.total;
    this.takenByReset = earlier.takenByReset;
    this.charges = earlier.charges.slice(earlier.firstCounted(now)).map((charge) => ({ ...charge }));
    const last = earlier.charges.at(-1);
    if (last && this.charges.length === 0) this.charges.push({ at: last.at, before: this.total });
  }
  timeOf(now) {
    return latest(now, this.charges.at(-1)?.at ?? now);
  }
  periodStart(now) {
    return this.timeOf(now) - BigInt(this.budget.periodMs ?? 0);
  }
  /** The index of the first charge that lies within the period, by bisection. */
  firstCounted(now) {
    const start = this.periodStart(now);
    let [low, high] = [0, this.charges.length];
    while (low < high) {
      const middle = low + high >>> 1;
      if ((this.charges[middle]?.at ?? start) > start) high = middle;
      else low = middle + 1;
    }
    return low;
  }
};

// src/rules/approvals.ts
var ANY_ADMIN = "approver";
function approvalsAreUsable(facts) {
  return facts.call.extensions?.approvals?.map((id) => {
    const approval = facts.state.answers.approvals.get(id);
    return approval ? whyUnusable(approval, facts) : fault("INVALID_APPROVAL", `'${id}' is no earlier approval`);
  });
}
function whyUnusable(approval, { state, call: call2, token: token2, issuedAt }) {
  const { signer, position } = approval;
  const invalid2 = (why, code = "INVALID_APPROVAL") => fault(code, `the approval '${approval.id}' ${why}`);
  const { lastDenial, lastCall = -1 } = state.answers.historyOf(approval.requestKey);
  if (approval.requestKey !== requestKey(token2.id, requestOf(call2))) return invalid2("is of another request");
  if (approval.isUsed || lastCall > position) return invalid2("is spent", "APPROVAL_ALREADY_USED");
  if (issuedAt >= approval.expiresAt) return invalid2("had expired");
  if (lastDenial && lastDenial.position > position) return invalid2("was withdrawn by a denial");
  if (approval.isByPerson) {
    return state.people.credentials.get(signer.id)?.hasEnded ? invalid2("is by an ended credential") : void 0;
  }
  if (state.people.required) return invalid2("is by a key, though a person is required");
  if (state.keys.activeAt(signer.id, "ISSUER", issuedAt)) return invalid2("is by a key that is not active");
  return signer.name === call2.executingAgent ? invalid2("is the gateway's own") : void 0;
}
function hasQuorums(facts) {
  const { state, call: call2, token: token2, issuedAt } = facts;
  const rules = approvalRulesOver(grantsWithTerms(token2), call2.requestedTarget);
  if (rules.length === 0) return void 0;
  if (isFollowUp(call2)) return call2.extensions?.continues && "unapproved-leg";
  const history = state.answers.historyOf(requestKey(token2.id, requestOf(call2)));
  const counted2 = history.approvals.filter(
    ({ id }) => !isAllowed(call2) || call2.extensions?.approvals?.includes(id)
  );
  const usable = counted2.filter((approval) => !whyUnusable(approval, facts));
  const { lastDenial } = history;
  const isLatestAnswer = lastDenial && lastDenial.position > (history.approvals.at(-1)?.position ?? -1);
  const lacking = isLatestAnswer && issuedAt < lastDenial.expiresAt ? fault("APPROVAL_DENIED", `entry ${lastDenial.position} denied its request`) : fault("APPROVAL_REQUIRED", "it lacks the approvals that a grant demands");
  return rules.map((rule) => {
    if (seatsFilled(rule, usable) >= rule.quorum) return void 0;
    const applies = ruleApplies(rule, facts);
    return applies === true ? lacking : applies;
  });
}
function seatsFilled({ approvers }, approvals) {
  const names = new Set(approvals.map(({ signer }) => signer.name));
  if (approvals.some(({ isByAdmin, signer }) => isByAdmin && !approvers.includes(signer.name)))
    names.add(ANY_ADMIN);
  return [...new Set(approvers)].filter((name2) => names.has(name2)).length;
}
function ruleApplies({ field = [], above, unless, after }, facts) {
  const { state, entry, call: call2, root: root2, args } = facts;
  if (above !== void 0) {
    if (args === void 0)
      return (statedAmount(call2, field) ?? 0n) > amountUnits(above) || "unseen-threshold";
    const amount = amountOfField(field, args);
    return amount === null || amount > amountUnits(above);
  }
  if (unless) return args === void 0 ? "unseen-exemption" : !constraintHolds(unless, args);
  if (after) {
    const last = state.precedents.lastCall(root2, after.target);
    if (last !== void 0 && wholeMilliseconds(entry.recordedAt) - last < after.withinMs) return true;
    return state.evidence === "bundle" ? "unseen-precedent" : last !== void 0 && "own-interval";
  }
  return true;
}

// src/rules/people.ts
var invalid = (message) => fault("INVALID_CONSENT", message);
var required = (message) => fault("CONSENT_REQUIRED", message);
function consentHolds({ state, entry }, consented) {
  if (consented === void 0) return void 0;
  const { consent: consent3, purpose, subject: subject2 } = consented;
  const { statement: statement2 } = consent3;
  const because = (why) => invalid(`the consent of '${statement2.person}' ${why}`);
  const enrolment = state.people.credentials.get(consent3.credentialId);
  if (enrolment?.person !== statement2.person || enrolment.hasEnded)
    return because("is by no active credential of theirs");
  if (!consentSignatureHolds(enrolment.credential, consent3, utf8(canonical(statement2))))
    return because("is not signed");
  if (statement2.ledger !== state.genesisHash) return because("is for another ledger");
  if (statement2.purpose !== purpose || !statement2.subjects.includes(subject2))
    return because("is to another thing");
  if (entry.recordedAt >= instant(statement2.expiresAt)) return because("had expired");
  return state.people.wasUsed(consented) && because("was used before");
}
function rootHasConsent({ state, root: root2 }) {
  const isDemanded = state.people.required !== void 0 || state.settings.requirePerson;
  return isDemanded && !root2.extensions?.consent && required("no person consented to it");
}
function rootMatchesConsent({ state, root: root2 }) {
  const { consent: consent3, recipient } = root2.extensions ?? {};
  if (consent3 === void 0) return void 0;
  const connectors = state.people.credentials.get(consent3.credentialId)?.connectors;
  const beyond = connectors && root2.permittedTargets.find((target) => !connectors.includes(target.split(":")[0] ?? ""));
  return [
    root2.authority.grantedBy !== `human:${consent3.statement.person}` && invalid("it names another than who consented"),
    !recipient && invalid("it has a consent, and no recipient"),
    beyond !== void 0 && invalid(`the credential that consented may not grant '${beyond}'`)
  ];
}
function goesToRecipient({ state, token: token2, root: root2, parent }) {
  if (parent !== root2) return void 0;
  const { consent: consent3, recipient } = root2.document.extensions ?? {};
  const { bearerHash, callerName, subject: subject2 } = token2.extensions ?? {};
  const differs = recipient && (recipient.agentId !== token2.delegatee.agentId || recipient.bearerHash !== bearerHash || recipient.callerName !== callerName || !isSameSubject(recipient.subject, subject2));
  return [
    differs && invalid("it is not for the recipient that its root names"),
    state.people.required && !consent3 && required("a person is required, and none consented to its root")
  ];
}
function actHasConsent({ state, act: act2 }) {
  const needsOne = ["KEY_REGISTERED", "CREDENTIAL_ADDED", "CLOCK_RESET", "APPROVAL", "ERASURE"].includes(
    act2.kind
  );
  return state.people.required && needsOne && !consentOf(act2) && required("a person is required, and none consented");
}
function consenterHasRight({ state, act: act2 }) {
  const consent3 = consentOf(act2);
  if (consent3 === void 0) return void 0;
  const { person } = consent3.statement;
  const isAdmin = state.people.isByAdmin(consent3);
  let hasRight = isAdmin;
  if (act2.kind === "CREDENTIAL_REMOVED")
    hasRight ||= state.people.credentials.get(act2.credentialId)?.person === person;
  if (isAnswer(act2)) {
    const approvers = state.approversOf(act2);
    hasRight = approvers.includes(person) || isAdmin && (act2.kind === "PERSON_DENIAL" || approvers.includes(ANY_ADMIN));
  }
  return !hasRight && invalid(`'${person}' has no right to consent to this`);
}
function peopleStaySound({ state: { people, keys }, act: act2 }) {
  if (act2.kind === "PERSON_REQUIRED") {
    if (people.required) return invalid("a person is required already");
    const consenting = people.credentials.get(act2.consent.credentialId);
    return !(consenting && act2.survivors.includes(consenting.entryHash)) && invalid("its admin does not survive it");
  }
  if (act2.kind !== "CREDENTIAL_ADDED" && act2.kind !== "CREDENTIAL_REMOVED") return void 0;
  const id = idOfAct(act2);
  const known = people.credentials.get(id);
  const isAdded = act2.kind === "CREDENTIAL_ADDED";
  const point = isAdded && pointOf(act2.credential);
  if (point && keys.hasPublicKey(point)) return invalid(`'${id}' is a registered key`);
  if (known === void 0) return !isAdded && invalid(`'${id}' is not enrolled`);
  if (known.hasEnded) return invalid(`'${id}' has ended`);
  if (isAdded && (known.person !== act2.person || canonical(known.credential) !== canonical(act2.credential))) {
    return invalid(`'${id}' is enrolled already, in another name or form`);
  }
  return !(isAdded && act2.admin) && people.isLastAdmin(id) && invalid("it leaves no admin");
}
function consenterSawLatest({ state, entry, act: act2 }) {
  const saw = (what, seen, last) => [
    seen && !state.hasEntry(seen.sequenceNumber, seen.entryHash) && invalid("it names as seen what is no earlier entry"),
    (last ?? -1) > (seen?.sequenceNumber ?? -1) && invalid(`the person had not seen the ${what} at entry ${last}`)
  ];
  if (act2.kind === "PERSON_APPROVAL") {
    const { lastDenial, lastCall } = state.answers.historyOf(requestKey(act2.tokenId, act2));
    return [saw("denial", act2.lastDenial, lastDenial?.position), saw("call", act2.lastCall, lastCall)];
  }
  if (act2.kind !== "CLOCK_RESET" || !act2.consent) return void 0;
  return [
    saw("reset", act2.lastReset, state.lastReset),
    (act2.notBefore === void 0 || instant(act2.notBefore) > entry.recordedAt) && invalid("the person did not consent to a time so early")
  ];
}
function personStandsBehind({ state, entry, root: root2 }) {
  const pinned = state.settings.trust?.personRequired;
  if (pinned && entry.position < pinned.sequenceNumber) return "before-person-required";
  return state.people.required && root2.document.extensions?.privatePolicy && "key-approves-policy";
}
function holdsPinnedRequirement({ people, settings }, { size = Infinity, isInPlace = true }) {
  const pinned = settings.trust?.personRequired;
  if (pinned === void 0 || people.required === void 0 && size <= pinned.sequenceNumber)
    return void 0;
  return !(isInPlace && canonical(people.required ?? null) === canonical(pinned)) && fault(
    "TRUST_ROOT_MISMATCH",
    `entry ${pinned.sequenceNumber} is not the one that the trust file pins as requiring a person`
  );
}

// src/rules/rule.ts
var Judgement = class {
  failures = [];
  gaps = [];
  artifactId;
  constructor(artifactId) {
    this.artifactId = artifactId;
  }
  /** Runs every rule, and says whether all of them hold. */
  apply(rules, facts) {
    const before = this.failures.length;
    for (const [id, rule] of Object.entries(rules)) this.add(id, rule(facts));
    return this.failures.length === before;
  }
  /** Runs rules that are marked *ends*, up to the first that fails. */
  applyUntilFailure(rules, facts) {
    return Object.entries(rules).every(([id, rule]) => this.add(id, rule(facts)));
  }
  /** A rule that fails lists no gap. */
  add(rule, finding) {
    const found = flatten(finding);
    const faults = found.filter((each) => typeof each !== "string");
    for (const { code, message } of faults)
      this.failures.push({ code, rule, artifactId: this.artifactId, message });
    if (faults.length === 0) this.gaps.push(...new Set(found));
    return faults.length === 0;
  }
};
function flatten(finding) {
  if (Array.isArray(finding)) return finding.flatMap(flatten);
  return finding ? [finding] : [];
}
var untimely = (message) => fault("TIMING_VIOLATION", message);
var exceeds = (message) => fault("SCOPE_EXCEEDS_PARENT", message);
function hasHash(parent, stated) {
  return parent && parent.hash !== stated && fault("PARENT_HASH_MISMATCH", `it states another hash than '${parent.id}' has`);
}
function isAgent(actual, expected) {
  return actual !== expected && fault("AGENT_MISMATCH", `it is by '${actual}', but must be by '${expected}'`);
}
var codePrefix = (grant2) => grant2.type === "root" ? "ROOT_RECEIPT" : "TOKEN";
function isUnexpired(grant2, at) {
  return at >= grant2.expiresAt && fault(`${codePrefix(grant2)}_EXPIRED`, `'${grant2.id}' had expired at ${showTime(grant2.expiresAt)}`);
}
function isUnrevoked(grant2) {
  const { id, revocation: revocation2 } = grant2;
  return revocation2 && fault(`${codePrefix(grant2)}_REVOKED`, `entry ${revocation2.position} revoked '${id}'`);
}
function staysActive({ state, entry }, keyId2, role, dated) {
  const testsAgain = state.evidence !== "reference ledger" && entry.recordedAt > dated;
  return state.keys.activeAt(keyId2, role, dated) ?? (testsAgain && state.keys.activeAt(keyId2, role, entry.recordedAt));
}
function knowsExtensions({ artifact }) {
  return artifact.hasUnknownExtension && fault("UNKNOWN_EXTENSION", "its extensions have a key that is not known");
}
function matchesDisclosed(part2, hashes, recorded) {
  return hashes.some((hash2) => hash2 !== recorded) && fault("PAYLOAD_HASH_MISMATCH", `the disclosed ${part2} is not the one that was recorded`);
}

// src/rules/acts.ts
var ACT_CONDITIONS = {
  L3: isSignedByRight,
  L4: ({ state, act: act2 }) => state.keys.activeAt(act2.signerKeyId, "ISSUER", instant(act2.ledgerHead.capturedAt)),
  L6: fitsEarlierEntries,
  L7: erasesEarlierCalls,
  N5: ({ act: act2, ...scene }) => consentHolds(scene, consentedAct(act2)),
  N6: actHasConsent,
  N7: consenterHasRight,
  N8: peopleStaySound,
  N9: consenterSawLatest
};
var ACT_RULES = {
  L5: ({ state, entry, act: { ledgerHead: ledgerHead2 } }) => {
    const signsHead = ledgerHead2.sequenceNumber === state.head.position && ledgerHead2.headHash === state.head.hash;
    if (!signsHead) return fault("FRESHNESS_VIOLATION", "it does not sign the entry before it");
    const isTimely = state.isWithinSkew(instant(ledgerHead2.capturedAt), entry.recordedAt);
    return !isTimely && untimely("it was not signed at the time at which it was recorded");
  }
};
function isSignedByRight({ state, act: act2 }) {
  const restsOnConsent = consentOf(act2) !== void 0 && (isAnswer(act2) || state.people.required !== void 0);
  if (restsOnConsent && act2.kind === "KEY_REGISTERED" && act2.signerKeyId === act2.key.keyId) {
    return signatureFault(act2, keyOf(act2.key));
  }
  const owner = state.keys.get(act2.signerKeyId)?.owner ?? GOVERNANCE;
  return state.keys.signedBy(
    act2,
    act2.signerKeyId,
    restsOnConsent || maySign(state, act2, owner) ? owner : GOVERNANCE
  );
}
function maySign(state, act2, owner) {
  if (act2.kind === "KEY_REVOKED") return act2.signerKeyId === act2.keyId;
  if (isAnswer(act2)) return state.approversOf(act2).includes(owner);
  const token2 = act2.kind === "REVOCATION" && state.find("token", act2.artifactId);
  if (!token2) return false;
  return grantsFrom(token2).some(
    ({ type, document }) => type === "token" && document.issuer.agentId === owner
  );
}
function fitsEarlierEntries({ state, act: act2 }) {
  const notFound = (id) => fault("TOKEN_NOT_FOUND", `'${id}' is no earlier, readable grant`);
  if (act2.kind === "KEY_REGISTERED") {
    const key = keyOf(act2.key);
    if (state.keys.get(key.id) || state.keys.hasPublicKey(key.publicKey))
      return broken("its key, or its key's id, is not new");
    return state.people.credentials.has(idOfPoint(key.publicKey)) && broken("its key is a person's credential");
  }
  if (act2.kind === "KEY_REVOKED") return state.keys.registered(act2.keyId);
  if (act2.kind === "REVOCATION") {
    return !state.findGrant(act2.artifactId) && !state.find("malformed", act2.artifactId) && notFound(act2.artifactId);
  }
  return isAnswer(act2) && [
    state.answers.all.has(act2.answerId) && broken(`an earlier answer has the id '${act2.answerId}'`),
    !state.find("token", act2.tokenId) && notFound(act2.tokenId)
  ];
}
function erasesEarlierCalls({ state, act: act2 }) {
  if (act2.kind !== "ERASURE") return void 0;
  const wrong = act2.calls.find((id) => !state.find("call", id) || state.erased.has(id));
  if (wrong !== void 0) return broken(`'${wrong}' is no earlier call, or was erased before`);
  return new Set(act2.calls).size < act2.calls.length && broken("it names a call twice");
}

// src/rules/entries.ts
var ENTRY_RULES = {
  A7: fitsIntoChain,
  L1: ({ entry: { content } }) => content?.type === "genesis" && signsItself(content.genesis),
  L2: keepsTime,
  L0: ({ state, entry: { content } }) => isPinned(state, content?.type === "genesis" ? content.genesis : void 0),
  N10: ({ state, entry }) => state.people.required && entry.content?.type === "act" && entry.kind !== "CLOCK_RESET" && goesBack({ state, entry }) && fault("CONSENT_REQUIRED", "it sets the time back, which needs a person's consent to a reset")
};
function fitsIntoChain({ state, entry }) {
  const { content } = entry;
  const expected = state.head.position + 1;
  return [
    entry.faults,
    entry.position !== expected && broken(`its number is ${entry.position}, and not ${expected}`),
    entry.prevHash !== state.head.hash && broken("its prevHash is not the hash of the previous entry"),
    entry.kind === "GENESIS" !== (expected === 0) && broken("the first entry must be GENESIS, and no other may"),
    content && "id" in content && state.artifacts.has(entry.refId) && broken("an earlier artifact has its id")
  ];
}
function signsItself(genesis2) {
  const key = keyOf(genesis2.governanceKey);
  if (key.owner === GOVERNANCE && key.id === genesis2.signerKeyId) return signatureFault(genesis2, key);
  return fault("KEY_OWNER_MISMATCH", "its signer is not a governance key that it names");
}
function isPinned({ head, settings: { trust } }, genesis2) {
  if (trust === void 0 || head.position >= 0) return void 0;
  const matches = genesis2?.origin === trust.origin && isSameKey(keyOf(genesis2.governanceKey), keyOf(trust.governanceKey));
  return !matches && fault("TRUST_ROOT_MISMATCH", "it is not the ledger that the trust file pins");
}
function goesBack({ state, entry }) {
  return entry.recordedAt < state.head.recordedAt;
}
function keepsTime({ state, entry, mayGoBack }) {
  if (state.evidence === "reference ledger") return void 0;
  const { content, recordedAt } = entry;
  return [
    goesBack({ state, entry }) && !mayGoBack && untimely(`it sets the ledger's time back to ${showTime(recordedAt)}`),
    content?.type === "root" && instant(content.document.issuedAt) > recordedAt + state.skew && untimely("it was recorded before its root was issued")
  ];
}

// src/replay/effects.ts
function recordGenesis({ state, entry }, genesis2) {
  state.origin = genesis2.origin;
  state.genesisHash = entry.entryHash;
  state.version = genesis2.verifierVersion;
  state.skew = BigInt(genesis2.clockSkewToleranceMs) * MILLISECOND;
  state.keys.register(keyOf(genesis2.governanceKey, entry.entryHash));
}
function recordArtifact(scene, artifact, record) {
  const { state } = scene;
  const isValid = record.failures.length === 0;
  state.artifacts.set(record.id, record);
  if (record.type === "root" || record.type === "token") state.grants.push(record);
  if (record.type === "root" && isValid) recordValidRoot(scene, record);
  if (record.type === "token" && isValid && record.parent?.type === "root") record.parent.validTokens += 1;
  if (record.type === "call" && artifact.type === "call") recordCall(scene, artifact.document, record);
  if (record.type === "result") recordResult(scene, record);
}
function recordValidRoot({ state, entry }, root2) {
  state.people.use(consentedRoot(root2.document));
  const replaces = root2.document.extensions?.replaces;
  if (replaces === void 0) return;
  state.replaced.add(replaces.receiptId);
  const earlier = state.find("root", replaces.receiptId);
  if (earlier === void 0) return;
  const now = wholeMilliseconds(entry.recordedAt);
  for (const account of root2.accounts) account.takeOver(earlier.accounts, replaces.keepsTotals, now);
  state.precedents.takeOver(root2, earlier);
}
function recordCall({ state, entry }, call2, record) {
  state.nonces.add(call2.nonce);
  if (!record.isAllowed) return;
  const { approvals = [], policyProof: policyProof2, continues } = call2.extensions ?? {};
  const head = call2.verification.ledgerHead.sequenceNumber;
  state.highestHeads.set(record.keyId, Math.max(head, state.highestHeads.get(record.keyId) ?? head));
  if (policyProof2) state.nullifiers.add(policyProof2.nullifier);
  if (approvals.length > 0) state.answers.use(approvals, requestKey(record.tokenId, record), entry.position);
  const continued = state.find("call", continues?.receiptId);
  if (continued) continued.isContinued = true;
  const token2 = state.find("token", record.tokenId);
  if (token2 === void 0) return;
  const now = wholeMilliseconds(entry.recordedAt);
  if (call2.idempotencyKey !== void 0 && !token2.idempotencyKeys.has(call2.idempotencyKey)) {
    token2.idempotencyKeys.set(call2.idempotencyKey, record);
  }
  if (token2.root) state.precedents.add(token2.root, record.target, now);
  if (isFollowUp(call2)) return;
  for (const account of accountsOver(token2, record.target)) account.charge(costOf(call2, account.budget), now);
}
function recordResult({ state }, result2) {
  const results = state.find("call", result2.callId)?.results ?? state.strayResults.get(result2.callId);
  if (results) results.push(result2);
  else state.strayResults.set(result2.callId, [result2]);
}
function revokeGrant({ state, entry }, id) {
  const grant2 = state.findGrant(id);
  if (grant2) grant2.revocation ??= { position: entry.position, at: entry.recordedAt };
}
function recordAct(scene, act2) {
  const { state, entry } = scene;
  state.people.use(consentedAct(act2));
  switch (act2.kind) {
    case "KEY_REGISTERED":
      state.keys.register(keyOf(act2.key, entry.entryHash));
      break;
    case "KEY_REVOKED":
      state.keys.revoke(act2.keyId);
      break;
    case "REVOCATION":
      revokeGrant(scene, act2.artifactId);
      break;
    case "CLOCK_RESET":
      state.lastReset = entry.position;
      for (const account of state.grants.flatMap(({ accounts }) => accounts)) {
        account.resetClock(wholeMilliseconds(entry.recordedAt));
      }
      break;
    case "CREDENTIAL_ADDED": {
      const { person, admin, connectors, credential: credential2 } = act2;
      const enrolment = {
        person,
        admin,
        connectors,
        credential: credential2,
        entryHash: entry.entryHash,
        hasEnded: false
      };
      state.people.credentials.set(idOfAct(act2), enrolment);
      break;
    }
    case "CREDENTIAL_REMOVED":
      state.people.end(act2.credentialId);
      break;
    case "PERSON_REQUIRED":
      requirePerson(scene, new Set(act2.survivors));
      break;
    case "ERASURE":
      for (const id of act2.calls) state.erased.add(id);
      break;
    default:
      recordAnswer(scene, act2);
  }
}
function requirePerson({ state, entry }, survivors) {
  const { position, entryHash, recordedAt } = entry;
  const ends = (earlier) => !survivors.has(earlier.entryHash);
  state.people.required = { sequenceNumber: position, entryHash };
  for (const [id, enrolment] of state.people.credentials) if (ends(enrolment)) state.people.end(id);
  for (const key of state.keys.all()) if (ends(key)) state.keys.revoke(key.id);
  for (const grant2 of state.grants.filter(ends)) {
    grant2.revocation ??= { position, at: recordedAt, isMoot: grant2.expiresAt <= recordedAt };
  }
}
function recordAnswer({ state, entry: { position } }, answer2) {
  const { answerId: id, signerKeyId } = answer2;
  const expiresAt = instant(answer2.expiresAt);
  const given = { id, position, requestKey: requestKey(answer2.tokenId, answer2), expiresAt, signerKeyId };
  if (answer2.kind === "DENIAL" || answer2.kind === "PERSON_DENIAL") {
    state.answers.deny(given);
    return;
  }
  const consent3 = answer2.kind === "PERSON_APPROVAL" ? answer2.consent : void 0;
  state.answers.approve({
    ...given,
    signer: consent3 ? state.people.signerOf(consent3) : { name: state.keys.get(signerKeyId)?.owner ?? "", signedWith: "self-asserted", id: signerKeyId },
    isByPerson: consent3 !== void 0,
    isByAdmin: consent3 !== void 0 && state.people.isByAdmin(consent3),
    isUsed: false
  });
}

// src/rules/callers.ts
var unauthenticated = (message) => fault("CALLER_NOT_AUTHENTICATED", message);
function callerIsAuthenticated({ call: call2, token: token2 }) {
  const caller = call2.extensions?.caller;
  const hasSecret = token2.document.extensions?.bearerHash !== void 0;
  return [
    caller === "none" && unauthenticated("its caller was not authenticated"),
    caller === "bearer" && !hasSecret && unauthenticated("its caller is a bearer, but its token has no secret")
  ];
}
function statesSubject({ call: call2, token: token2 }) {
  const { subject: subject2, caller = "holder" } = call2.extensions ?? {};
  return [
    !isSameSubject(subject2, token2.document.extensions?.subject) && unauthenticated("its subject is not its token's"),
    subject2 && caller !== "holder" && unauthenticated(`it has a subject, yet its caller is '${caller}'`)
  ];
}
function holderSigned({ state, call: call2, token: token2, issuedAt }) {
  const { holderSignature: signature2, caller, continues } = call2.extensions ?? {};
  const keyId2 = token2.document.extensions?.holderKeyId;
  if (keyId2 === void 0) {
    return (signature2 !== void 0 || caller === "holder") && unauthenticated("its token names no holder");
  }
  const key = state.keys.get(keyId2);
  if (!key || state.keys.activeAt(keyId2, "ISSUER", issuedAt))
    return unauthenticated("the holder's key is not active");
  if (key.owner === call2.executingAgent) return unauthenticated("the holder is the gateway itself");
  if (continues)
    return signature2 === void 0 ? "unsigned-leg" : unauthenticated("a later leg has a signature");
  const request = {
    format: "pfc-holder-request/1",
    origin: state.origin ?? "",
    tokenId: token2.id,
    ...requestOf(call2),
    nonce: call2.nonce,
    signature: signature2 ?? ""
  };
  if (!signatureHolds(request, key.publicKey)) return unauthenticated("the holder did not sign its request");
  return state.nonces.has(call2.nonce) && unauthenticated("the holder's signature was for an earlier call");
}

// src/zk/group.ts
var G = Point.BASE;
function frame(...fields) {
  return concatBytes(
    ...["pfc-private-policy/1", ...fields].flatMap((field) => {
      const bytes = typeof field === "string" ? utf8(field) : field;
      return [uint64(BigInt(bytes.length), "little"), bytes];
    })
  );
}
function scalar(...fields) {
  return hashToScalar(frame(...fields));
}
var generators = /* @__PURE__ */ new Map();
function generator(label) {
  let point = generators.get(label);
  for (let n = 0; !point; n++)
    point = decodePoint(sha256(frame("generator", label, `${n}`)))?.clearCofactor();
  generators.set(label, point);
  return point;
}
function sum(terms2) {
  return mulAddUnsafe(
    Point,
    terms2.map(([, point]) => point),
    terms2.map(([multiple]) => Scalars.create(multiple))
  );
}
function element(bytes) {
  const point = bytes && decodePoint(bytes);
  return point && !point.is0() && point.isTorsionFree() ? point : null;
}
function commitsTo(commitment, value2, blindingHex) {
  const bytes = fromHex(blindingHex);
  const blinding = bytes && decodeScalar(bytes);
  if (blinding === null) return false;
  const terms2 = [
    [value2, G],
    [blinding, generator("H")]
  ];
  return sum(terms2).toHex() === commitment;
}

// src/zk/openings.ts
function committedValue(field, { value: value2, fields }) {
  if (Object.values(fields ?? {}).some((name2) => name2 === "" || field !== "tool")) return null;
  if (value2 === void 0) return field === "resource" ? scalar("name", field) : null;
  if (field === "amount" || field === "approved") {
    return /^(0|[1-9][0-9]{0,19})$/.test(value2) && BigInt(value2) < 2n ** 64n ? BigInt(value2) : null;
  }
  const names = field === "tool" ? [value2, fields?.resource ?? "", fields?.amount ?? ""] : [value2];
  return hasLoneSurrogate(names) ? null : scalar("name", field, ...names);
}
function opens(commitment, field, opened2) {
  const value2 = committedValue(field, opened2);
  return value2 !== null && commitsTo(commitment, value2, opened2.blinding);
}

// src/rules/openings.ts
var mismatch = (message) => fault("OPENING_MISMATCH", message);
function openingsHold({ state, call: call2, args }) {
  const openings = state.settings.disclosures.about(call2.receiptId).openings();
  const commitments = call2.extensions?.policyProof?.commitments;
  if (!commitments)
    return openings.length > 0 && mismatch("it has no commitments, yet an opening is disclosed");
  const opened2 = {};
  for (const each of openings) {
    if (!opening(each)) return mismatch("a disclosed opening is malformed");
    for (const [field, part2] of Object.entries(each.opened)) {
      if (!opens(commitments[field], field, part2))
        return mismatch(`the opened ${field} is false`);
    }
    Object.assign(opened2, each.opened);
  }
  if (args !== void 0 && !agreesWithPayload(opened2, args))
    return mismatch("its payload is not the call that it committed to");
  const isOpened = args !== void 0 && opened2.connector && opened2.tool && opened2.resource && opened2.amount;
  return [!isOpened && "unopened-call", opened2.approved?.value !== "0" && "unseen-denial"];
}
function agreesWithPayload({ connector, tool, resource, amount }, payload) {
  if (!privateCall(payload) || connector && connector.value !== payload.connector) return false;
  if (!tool) return true;
  const { fields = {} } = tool;
  const argument = (name2) => readField([name2], payload.arguments)?.[0];
  const trueResource = fields.resource ? textOf(argument(fields.resource)) : void 0;
  const trueAmount = fields.amount ? digitsOf(argument(fields.amount)) : "0";
  return tool.value === payload.tool && trueResource !== null && trueAmount !== null && (!resource || resource.value === trueResource) && (!amount || amount.value === trueAmount);
}
function textOf(value2) {
  return typeof value2 === "string" ? value2 : null;
}
function digitsOf(value2) {
  const digits = value2 instanceof ExactNumber ? value2.text : Number.isSafeInteger(value2) ? String(value2) : "";
  return /^[0-9]+$/.test(digits) && BigInt(digits) < 2n ** 64n ? digits : null;
}

// src/zk/policy.ts
var ROW_COUNTS = [8, 64, 256];
function decode2(stated) {
  if (!ROW_COUNTS.includes(stated.rows.length)) return null;
  const points = [stated.nullifierKey, stated.approverKey, ...stated.rows].map(
    (text2) => element(fromHex(text2))
  );
  if (!points.every((point) => point !== null)) return null;
  const commitment = sha256(frame("policy", ...points.map((point) => point.toBytes())));
  const [nullifierKey, approverKey, ...rows] = points;
  if (!nullifierKey || !approverKey || toHex(commitment) !== stated.commitment) return null;
  return { commitment, rows, nullifierKey, approverKey };
}
var decoded = /* @__PURE__ */ new WeakMap();
function readPolicy(stated) {
  if (!decoded.has(stated)) decoded.set(stated, decode2(stated));
  return decoded.get(stated) ?? null;
}
function policyIsWellFormed(stated) {
  return readPolicy(stated) !== null;
}

// src/zk/relations.ts
var NAMES = ["agent", "connector", "tool", "resource"];
var REQUEST_FIELDS = [...NAMES, "amount", "nonce", "deadline", "approved"];
var COLUMNS = [...NAMES.flatMap((name2) => [`scoped.${name2}`, `want.${name2}`]), "limit0", "limit1"];
var WIDTHS = { amount: 64, slack: 64, spare: 16 };
var numbered = (name2, count) => Array.from({ length: count }, (_, i) => `${name2}.${i}`);
function bitNames(policy) {
  const numbers = Object.entries(WIDTHS).flatMap(([name2, width]) => numbered(name2, width));
  return [...numbered("select", policy.rows.length), ...numbers, "approved"];
}
function secretNames(policy) {
  return [
    ...bitNames(policy),
    ...COLUMNS,
    ...[...NAMES, "nonce", "key", "signature"],
    ...[...REQUEST_FIELDS, "bits", "row", "key"].map((name2) => `r_${name2}`),
    ...[...NAMES, "limit"].map((name2) => `t_${name2}`)
  ];
}
function relations({ policy, C, N: N2, R, B, h, notAfter }, z) {
  const H = generator("H");
  const number2 = (name2) => numbered(name2, WIDTHS[name2]).reduce((total, bit, i) => total + (z(bit) << BigInt(i)), 0n);
  const bits = bitNames(policy).map((bit) => [z(bit), generator(`bit.${bit}`)]);
  const rows = policy.rows.map((row, j) => [z(`select.${j}`), row]);
  const columns = COLUMNS.map((column) => [-z(column), generator(`column.${column}`)]);
  const selected = rows.reduce((total, [bit]) => total + bit, 0n);
  return [
    ["1", [...bits, [z("r_bits"), H]], [[1n, B]]],
    ["2", [[selected, G]], [[1n, G]]],
    ["3", [...rows, ...columns, [-z("r_row"), H]], []],
    ...[...NAMES, "nonce", "approved"].map((f) => [`4.${f}`, [[z(f), G], [z(`r_${f}`), H]], [[1n, C[f]]]]),
    ["4.amount", [[number2("amount"), G], [z("r_amount"), H]], [[1n, C.amount]]],
    ...NAMES.map((f) => [`5.${f}`, [[z(`scoped.${f}`), C[f]], [-z(`want.${f}`), G], [-z(`t_${f}`), H]], []]),
    ["6", [
      [z("limit0") - number2("amount") - number2("slack"), G],
      [z("limit1") - z("limit0"), C.approved],
      [-z("t_limit"), H]
    ], []],
    ["7.key", [[z("key"), G], [z("r_key"), H]], [[1n, policy.nullifierKey]]],
    ["7.nullifier", [[z("key") + z("nonce"), N2]], [[1n, generator("U")]]],
    ["8", [[z("approved"), R], [z("approved") * h, policy.approverKey], [-z("signature"), G]], []],
    ["9", [[number2("spare"), G], [z("r_deadline"), H]], [[1n, C.deadline], [-notAfter, G]]]
  ];
}

// src/zk/proof.ts
var CONTEXT_LABELS = ["origin", "receiptId", "tokenHash", "nonce", "payloadHash"];
function readCommitments(stated) {
  const points = REQUEST_FIELDS.map((field) => [field, element(fromHex(stated[field] ?? ""))]);
  const complete = Object.keys(stated).length === points.length && points.every(([, point]) => point !== null);
  return complete ? Object.fromEntries(points) : null;
}
function readWords(text2, policy) {
  const bytes = fromBase64(text2);
  const names = ["c", "z_E", ...secretNames(policy)];
  if (bytes?.length !== 32 * (3 + names.length)) return null;
  const word = (i) => bytes.subarray(32 * i, 32 * (i + 1));
  const [R, B, E] = [0, 1, 2].map((i) => element(word(i)));
  const scalars = new Map(names.map((name2, i) => [name2, decodeScalar(word(3 + i))]));
  if (!R || !B || !E || [...scalars.values()].includes(null)) return null;
  const z = (name2) => {
    const response = scalars.get(name2);
    if (typeof response !== "bigint") throw new Error(`The proof has no secret ${name2}.`);
    return response;
  };
  return { R, B, E, c: z("c"), zE: z("z_E"), z };
}
function requestIsProven(stated, proof, context) {
  const policy = readPolicy(stated);
  const words = policy && readWords(proof.proof, policy);
  const C = readCommitments(proof.commitments);
  const N2 = element(fromHex(proof.nullifier));
  if (!policy || !words || !C || !N2 || !Number.isInteger(proof.notAfter)) return false;
  const { R, B, E, c, zE, z } = words;
  const notAfter = BigInt(proof.notAfter);
  const approval = frame(
    "approval",
    policy.commitment,
    context.origin,
    context.tokenHash,
    context.payloadHash,
    ...REQUEST_FIELDS.filter((field) => field !== "approved").map((field) => C[field].toBytes())
  );
  const h = hashToScalar(concatBytes(R.toBytes(), policy.approverKey.toBytes(), approval));
  const D2 = sum([
    ...bitNames(policy).map((bit) => [z(bit) * (c - z(bit)), generator(`bit.${bit}`)]),
    [zE, generator("H")],
    [-c, E]
  ]);
  const transcript = [
    ["policy", policy.commitment],
    ...CONTEXT_LABELS.map((label) => [label, context[label]]),
    ["notAfter", `${notAfter}`],
    ...REQUEST_FIELDS.map((field) => [`C.${field}`, C[field].toBytes()]),
    ...Object.entries({ N: N2, R, B, E, D: D2 }).map(([label, point]) => [label, point.toBytes()]),
    ...relations({ policy, C, N: N2, R, B, h, notAfter }, z).map(([name2, left, right]) => {
      const T = sum([...left, ...right.map(([multiple, point]) => [-c * multiple, point])]);
      return [`T.${name2}`, T.toBytes()];
    })
  ];
  return scalar("challenge", ...transcript.flat()) === c;
}
function proofHolds(policy, proof, agent, context) {
  const opened2 = { value: agent, blinding: proof.agentBlinding };
  return opens(proof.commitments.agent ?? "", "agent", opened2) && requestIsProven(policy, proof, context);
}

// src/rules/private.ts
var PRIVATE_ACTION = "private.call";
var PRIVATE_TARGET = "private:private";
var unsound = (message) => fault("INVALID_POLICY_STATE", message);
var unproven = (message) => fault("INVALID_PROOF", message);
function policyIsSound({ state, root: root2 }) {
  const policy = root2.extensions?.privatePolicy;
  if (policy === void 0) return void 0;
  const approver = state.keys.get(policy.approverKeyId);
  const isOnly = (names, only) => names.length > 0 && names.every((name2) => name2 === only);
  if (approver === void 0 || toHex(approver.publicKey) !== policy.approverKey) {
    return fault("UNKNOWN_KEY", "its private policy's approver key is not registered");
  }
  if (!policyIsWellFormed(policy)) return unsound("its private policy is not well formed");
  if (root2.extensions?.origin === void 0) return unsound("it has a private policy, and names no origin");
  const namesNoTool = isOnly(root2.permittedActions, PRIVATE_ACTION) && isOnly(root2.permittedTargets, PRIVATE_TARGET);
  return namesNoTool ? leaksNothing(root2) : unsound("it names tools beside its private policy");
}
function tokenKeepsPolicyPrivate({ token: token2, root: root2, parent }) {
  const isPrivate = root2.document.extensions?.privatePolicy !== void 0;
  return [
    isPrivate && leaksNothing(token2),
    token2.extensions?.callerName !== void 0 && !(isPrivate && parent === root2) && unsound("it names the caller, though it is not the first token under a private policy")
  ];
}
function leaksNothing({ extensions = {} }) {
  const { constraints, approvals, budgets, holderKeyId } = extensions;
  const leaks = constraints?.length || approvals?.length || holderKeyId !== void 0 || budgets?.some((budget2) => !binds(budget2, PRIVATE_TARGET) || budget2.field?.length);
  return Boolean(leaks) && unsound("it has a term that cannot stand beside a private policy");
}
function hasProof({ call: call2, root: root2, restsOn }) {
  const needsProof = root2.document.extensions?.privatePolicy !== void 0 && isAllowed(call2);
  if (call2.extensions?.policyProof)
    return (!needsProof || isFollowUp(call2)) && unproven("it must not have a proof");
  if (!needsProof) return void 0;
  if (!isFollowUp(call2)) return fault("PROOF_MISSING", "it has no proof");
  const restsOnNoProof = restsOn?.failures.some(({ rule }) => rule === "Z2" || rule === "Z3");
  if (restsOnNoProof) return fault("PROOF_MISSING", "the call that it rests on has no proof that holds");
  return call2.extensions?.continues && "unproven-leg";
}
function proofIsTrue({ call: call2, root: root2, token: token2, grants, issuedAt }) {
  const { privatePolicy: privatePolicy2, origin = "" } = root2.document.extensions ?? {};
  const proof = call2.extensions?.policyProof;
  if (!privatePolicy2 || !proof) return void 0;
  if (issuedAt > BigInt(proof.notAfter) * SECOND) return unproven("its proof had lapsed");
  const { extensions, delegatee } = (grants.findLast((grant2) => grant2.type === "token") ?? token2).document;
  const { receiptId, nonce, payloadHash } = call2;
  const context = { origin, receiptId, tokenHash: token2.hash, nonce, payloadHash };
  const holds = proofHolds(privatePolicy2, proof, extensions?.callerName ?? delegatee.agentId, context);
  return holds ? "unopened-policy" : unproven("its proof does not hold for its agent and its receipt");
}
function nullifierIsNew({ state, call: call2 }) {
  const proof = call2.extensions?.policyProof;
  return proof && state.nullifiers.has(proof.nullifier) && fault("NULLIFIER_ALREADY_USED", "its nullifier is not new");
}
function approverIsActive({ state, call: call2, root: root2, issuedAt }) {
  const keyId2 = root2.document.extensions?.privatePolicy?.approverKeyId;
  if (keyId2 === void 0) return void 0;
  const isOwn = state.keys.get(keyId2)?.owner === call2.executingAgent;
  if (isOwn) return fault("KEY_OWNER_MISMATCH", "the private policy's approver is the gateway itself");
  return state.keys.activeAt(keyId2, "ISSUER", issuedAt);
}

// src/rules/terms.ts
var showField = (field = []) => field.length > 0 ? `'${field.join(".")}'` : "the arguments";
function keepsConstraints({ call: call2, token: token2, args }) {
  const constraints = grantsWithTerms(token2).flatMap(({ document }) => document.extensions?.constraints ?? []).filter((constraint2) => binds(constraint2, call2.requestedTarget));
  if (constraints.length === 0) return void 0;
  const unmet = args !== void 0 && constraints.find((constraint2) => !constraintHolds(constraint2, args));
  return [
    unmet && fault("CONSTRAINT_VIOLATED", `the test '${unmet.test}' on ${showField(unmet.field)} is not met`),
    args === void 0 && "unseen-arguments",
    call2.extensions?.continues && "unchecked-leg"
  ];
}
function keepsPins({ call: call2, root: root2 }) {
  const pins = root2.document.extensions?.pins?.filter(({ target }) => target === call2.requestedTarget);
  return pins?.some(({ definitionHash }) => definitionHash !== call2.extensions?.definitionHash) && fault("TOOL_CHANGED", "it does not state the tool's definition that its root pins");
}
function statesSpending({ call: call2, token: token2, args }) {
  if (isFollowUp(call2)) return void 0;
  const fields = accountsOver(token2, call2.requestedTarget).map(({ budget: budget2 }) => budget2.field ?? []).filter((field) => field.length > 0);
  const unreadable = args !== void 0 && fields.find((field) => amountOfField(field, args) === null);
  if (unreadable)
    return fault("CONSTRAINT_VIOLATED", `a budget sums ${showField(unreadable)}, which is no amount`);
  return fields.map((field) => {
    const stated = statedAmount(call2, field);
    const isFalse = stated === void 0 ? isAllowed(call2) : args !== void 0 && stated !== amountOfField(field, args);
    if (isFalse)
      return fault("SPENDING_MISSTATED", `it does not state the true amount of ${showField(field)}`);
    return args === void 0 && "unseen-amount";
  });
}
function keepsBudgets({ entry, call: call2, token: token2 }) {
  const accounts = accountsOver(token2, call2.requestedTarget);
  if (isFollowUp(call2)) return accounts.length > 0 && call2.extensions?.continues && "uncharged-leg";
  const now = wholeMilliseconds(entry.recordedAt);
  return accounts.map((account) => [
    !account.allows(costOf(call2, account.budget), now) && fault("BUDGET_EXCEEDED", `it goes over a budget of ${account.budget.limit}`),
    account.budget.periodMs !== void 0 && "own-pace",
    account.wasHastenedByReset(now) && "reset-pace"
  ]);
}

// src/rules/calls.ts
var CALL_ESSENTIALS = {
  B5: ({ state, artifact, call: call2 }) => state.keys.signedBy(artifact.signed, call2.executingAgentKeyId, call2.executingAgent),
  A1: ({ call: call2 }) => [call2.verification.result === "PASS", call2.verification.errors.length === 0].includes(!isAllowed(call2)) && malformed("its status, its result and its errors do not agree"),
  A6: ({ state, call: call2 }) => {
    const { hashes } = state.settings.disclosures.about(call2.receiptId);
    return [
      matchesDisclosed("payload", hashes.payload, call2.payloadHash),
      matchesDisclosed("input", hashes.input, call2.extensions?.continues?.inputHash)
    ];
  },
  Z6: openingsHold
};
var CALL_LINKS = {
  B1: ({ state, call: { delegation, root: root2 } }) => {
    const token2 = state.find("token", delegation.tokenId);
    if (!token2) return fault("TOKEN_NOT_FOUND", `'${delegation.tokenId}' is no earlier, readable token`);
    return token2.document.issuer.parentReceiptId !== root2.receiptId && broken("its token has another root");
  },
  B2: ({ state, call: { root: root2 } }) => {
    const found = state.find("root", root2.receiptId);
    if (!found) return fault("ROOT_RECEIPT_NOT_FOUND", `'${root2.receiptId}' is no earlier, readable root`);
    return hasHash(found, root2.receiptHash);
  },
  B3: ({ state, call: { delegation } }) => hasHash(state.find("token", delegation.tokenId), delegation.tokenHash)
};
var CALL_RULES = {
  B4: ({ call: call2, token: token2 }) => isAgent(call2.executingAgent, token2.document.delegatee.agentId),
  B6: ({ state, call: call2, issuedAt }) => state.keys.activeAt(call2.executingAgentKeyId, "EXECUTING_AGENT", issuedAt),
  B7: ({ state, token: token2, issuedAt }) => issuedAt + state.skew < token2.issuedAt && untimely("it is older than its token"),
  B8: ({ token: token2, issuedAt }) => isUnexpired(token2, issuedAt),
  B9: ({ grants }) => grants.filter(({ type }) => type === "token").map(isUnrevoked),
  B10: ({ root: root2, issuedAt }) => isUnexpired(root2, issuedAt),
  B11: ({ root: root2 }) => isUnrevoked(root2),
  B12: ({ state, call: call2 }) => state.nonces.has(call2.nonce) && !repeatedCall(state, call2) && fault("NONCE_ALREADY_SEEN", "an earlier call has its nonce"),
  B13: ({ state, call: call2 }) => state.holderOfIdempotencyKey(call2) && !repeatedCall(state, call2) && fault("IDEMPOTENCY_CONFLICT", "another request has its idempotency key"),
  B14: ({ call: call2, token: token2 }) => !token2.document.permittedActions.includes(call2.requestedAction) && fault("ACTION_NOT_PERMITTED", `its token lacks the action '${call2.requestedAction}'`),
  B15: ({ call: call2, token: token2 }) => !token2.document.permittedTargets.includes(call2.requestedTarget) && fault("TARGET_NOT_PERMITTED", `its token lacks the target '${call2.requestedTarget}'`),
  B16: headIsFresh,
  A2: hasPolicyHash,
  A3: headIsReal,
  A4: ({ state, entry, call: call2, issuedAt }) => ![issuedAt, instant(call2.verification.verifiedAt)].every(
    (at) => state.isWithinSkew(at, entry.recordedAt)
  ) && untimely("its dates are not the time at which it was recorded"),
  X1: knowsExtensions,
  X5: ({ state, call: call2 }) => call2.extensions?.retryOf !== void 0 && call2.extensions.retryOf !== repeatedCall(state, call2)?.id && fault("INVALID_RETRY", "it does not repeat the call that it says it repeats"),
  X6: continuesLastLeg,
  X7: callerIsAuthenticated,
  X9: ({ call: call2 }) => call2.extensions?.runBy !== void 0 && "client-ran",
  U2: statesSubject,
  K3: keepsConstraints,
  K4: keepsPins,
  Q1: statesSpending,
  Q2: keepsBudgets,
  P1: approvalsAreUsable,
  P2: hasQuorums,
  P3: holderSigned,
  Z2: hasProof,
  Z3: proofIsTrue,
  Z4: nullifierIsNew,
  Z5: approverIsActive,
  N11: personStandsBehind
};
function repeatedCall(state, call2) {
  const holder = state.holderOfIdempotencyKey(call2);
  return holder && isSameRequest(holder, requestOf(call2)) ? holder : void 0;
}
var stale = (message) => fault("FRESHNESS_VIOLATION", message);
function headIsFresh({ state, call: call2, token: token2 }) {
  const { verifiedAt, ledgerHead: ledgerHead2 } = call2.verification;
  const age = instant(verifiedAt) - instant(ledgerHead2.capturedAt);
  return [
    age > token2.document.freshnessBound.maxAgeMs * 1e6 && stale("its head is older than its token allows"),
    ledgerHead2.sequenceNumber < (state.highestHeads.get(call2.executingAgentKeyId) ?? -Infinity) && stale("its head is below that of an earlier call by its key")
  ];
}
function headIsReal({ state, call: call2, token: token2 }) {
  const { verifiedAt, ledgerHead: ledgerHead2, freshnessBound: freshnessBound2 } = call2.verification;
  return [
    !state.hasEntry(ledgerHead2.sequenceNumber, ledgerHead2.headHash) && stale("its head is no earlier entry"),
    instant(ledgerHead2.capturedAt) > instant(verifiedAt) + state.skew && stale("it saw its head after its check"),
    freshnessBound2.maxAgeMs > token2.document.freshnessBound.maxAgeMs && stale("its bound is looser than its token's")
  ];
}
function hasPolicyHash({ state, call: call2, token: token2, root: root2 }) {
  const matches = (verifierVersion) => call2.verification.policyHash === hashOf({
    permittedActions: token2.document.permittedActions.toSorted(),
    permittedTargets: token2.document.permittedTargets.toSorted(),
    verifierVersion,
    clockSkewToleranceMs: Number(state.skew / 1000000n),
    rootReceiptId: root2.id,
    tokenId: token2.id
  });
  if (matches(state.version)) return void 0;
  const version = state.settings.knownVersions.find(matches);
  if (version !== void 0)
    return fault("VERIFIER_VERSION_MISMATCH", `it was checked by the version '${version}'`);
  return fault("POLICY_NOT_FOUND", "its policyHash is not the hash of its token's policy");
}
function continuesLastLeg({ call: call2, restsOn }) {
  const continues = call2.extensions?.continues;
  if (continues === void 0) return void 0;
  const invalid2 = (message) => fault("INVALID_CONTINUATION", message);
  if (call2.extensions?.retryOf !== void 0) return invalid2("it is both a retry and a later leg");
  if (restsOn === void 0) return invalid2("it continues no allowed call with its token and request");
  if (restsOn.isContinued || continues.leg !== restsOn.leg + 1)
    return invalid2("it is not its call's next leg");
  const [result2] = restsOn.results;
  const waits = result2?.isUnfinished && result2.failures.length === 0;
  return !waits && invalid2("the leg before it has no valid result that asks for input");
}

// src/rules/results.ts
var RESULT_LINKS = {
  R1: ({ state, result: result2 }) => !state.find("call", result2.boundaryReceiptId) && fault("RESULT_WITHOUT_VALID_BOUNDARY", `'${result2.boundaryReceiptId}' is no earlier, readable call`)
};
var RESULT_RULES = {
  R1: ({ call: call2 }) => !call2.isAllowed && fault("RESULT_FOR_BLOCKED_BOUNDARY", "its call was refused"),
  R2: ({ result: result2, call: call2 }) => isAgent(result2.executingAgent, call2.agent),
  R3: ({ result: result2, call: call2 }) => result2.executingAgentKeyId !== call2.keyId && fault("KEY_OWNER_MISMATCH", "another key signed its call"),
  R4: ({ state, artifact, result: result2 }) => state.keys.signedBy(artifact.signed, result2.executingAgentKeyId, result2.executingAgent),
  R5: ({ result: result2, ...scene }) => staysActive(scene, result2.executingAgentKeyId, "EXECUTING_AGENT", instant(result2.completedAt)),
  R6: ({ state, result: result2, call: call2 }) => instant(result2.completedAt) + state.skew < call2.issuedAt && untimely("it completed before its call"),
  R7: ({ result: result2, call: call2 }) => !isSameRequest(result2.observedRequest, call2) && fault("OBSERVED_REQUEST_MISMATCH", "another request ran than was checked"),
  R8: ({ result: result2, call: call2 }) => hasHash(call2, result2.boundaryReceiptHash),
  A5: ({ call: call2 }) => call2.results.length > 0 && fault("RESULT_WITHOUT_VALID_BOUNDARY", "its call has a result already"),
  A6: ({ state, result: result2, call: call2 }) => (state.evidence !== "bundle" || call2.results.length === 0) && matchesDisclosed("result", state.settings.disclosures.about(call2.id).hashes.result, result2.resultHash),
  A8: startsWithItsCall,
  A9: startsUnderLiveGrants,
  A10: ({ state, entry, result: result2, call: call2 }) => instant(result2.completedAt) > latest(entry.recordedAt, call2.issuedAt) + state.skew && untimely("it completed after it was recorded"),
  X1: knowsExtensions,
  X8: ({ call: call2 }) => call2.isRetry && fault("INVALID_RETRY", "its call is a retry, which must not run")
};
function startsWithItsCall({ state, result: result2, call: call2 }) {
  const startedAt = instant(result2.startedAt);
  const mayBeLate = state.evidence === "reference ledger";
  return [
    startedAt + state.skew < call2.issuedAt && untimely("it started before its call"),
    !mayBeLate && startedAt > call2.issuedAt + state.skew && untimely("it started long after its call"),
    startedAt > instant(result2.completedAt) + state.skew && untimely("it started after it completed")
  ];
}
function startsUnderLiveGrants({ state, result: result2, call: call2 }) {
  const startedAt = instant(result2.startedAt) - (state.evidence === "reference ledger" ? state.skew : 0n);
  if (startedAt <= call2.issuedAt || call2.parent?.type !== "token") return void 0;
  const ended = grantsFrom(call2.parent).find(
    ({ expiresAt, revocation: revocation2 }) => expiresAt <= startedAt || revocation2 && revocation2.at <= startedAt
  );
  return ended && untimely(`it started after '${ended.id}' had ended`);
}

// src/rules/roots.ts
var ROOT_RULES = {
  H1: ({ state, artifact, root: root2 }) => state.keys.signedBy(artifact.signed, root2.issuerKeyId, GOVERNANCE),
  H2: ({ root: root2, ...scene }) => staysActive(scene, root2.issuerKeyId, "ISSUER", instant(root2.issuedAt)),
  H3: ({ root: root2 }) => root2.usagePolicy === "SINGLE_USE" && root2.maxUses !== void 0 && malformed("it is SINGLE_USE, yet has maxUses"),
  H4: ({ state, root: root2 }) => instant(root2.authority.issuedAt) > instant(root2.issuedAt) + state.skew && untimely("it is dated before the human's decision"),
  H5: replacesAnEarlierRoot,
  H6: replacedRootHasEnded,
  X1: knowsExtensions,
  X2: ({ state, root: { extensions } }) => extensions?.origin !== void 0 && extensions.origin !== state.origin && fault("ORIGIN_MISMATCH", `it is for the ledger '${extensions.origin}'`),
  Z1: policyIsSound,
  N1: ({ root: root2, ...scene }) => consentHolds(scene, consentedRoot(root2)),
  N2: rootHasConsent,
  N3: rootMatchesConsent
};
function replacesAnEarlierRoot({ state, root: root2 }) {
  const id = root2.extensions?.replaces?.receiptId;
  if (id === void 0) return void 0;
  if (state.replaced.has(id)) return broken(`'${id}' has been replaced already`);
  if (state.evidence === "bundle") return "unseen-predecessor";
  return !state.find("root", id) && fault("ROOT_RECEIPT_NOT_FOUND", `it replaces '${id}', which is no earlier root`);
}
function replacedRootHasEnded({ state, entry, root: root2 }) {
  const replaced = state.find("root", root2.extensions?.replaces?.receiptId);
  if (replaced === void 0 || state.evidence === "bundle") return void 0;
  const hasEnded = replaced.revocation !== void 0 || replaced.expiresAt <= entry.recordedAt;
  return !hasEnded && broken(`it replaces '${replaced.id}', which has not ended`);
}

// src/terms/narrowing.ts
function constraintImplies(child, parent) {
  if (!sameField(child.field, parent.field) || child.optional && !parent.optional) return false;
  if (child.test === "oneOf") return child.values.every((value2) => valuePasses(parent, value2));
  const version = parent.version ?? 1;
  if ((child.version ?? 1) < version) return false;
  const own = TESTS[child.test];
  const inherited = TESTS[parent.test];
  if (own.bound && own.bound.upper === inherited.bound?.upper) {
    const order = compare(decimal(`${child.values[0]}`), decimal(`${parent.values[0]}`));
    return order === 0 ? own.bound.strict || !inherited.bound.strict : order < 0 === own.bound.upper;
  }
  return own === inherited && !!own.narrows?.(child.values, parent.values, version);
}

// src/rules/narrowing.ts
function keepsTerms({ token: token2, parent }) {
  const own = token2.extensions ?? {};
  const parents = parent.document.extensions ?? {};
  function keepsEach(kind, implies, terms2 = [], demands = []) {
    return demands.map((demanded, index) => {
      const covered = new Set(terms2.filter((term2) => implies(term2, demanded)).map(({ target }) => target));
      const isKept = (target) => !binds(demanded, target) || covered.has(void 0) || covered.has(target);
      return !token2.permittedTargets.every(isKept) && exceeds(`it does not keep its parent's ${kind} ${index + 1}`);
    });
  }
  return [
    keepsEach("constraint", constraintImplies, own.constraints, parents.constraints),
    keepsEach("budget", budgetImplies, own.budgets, parents.budgets),
    keepsEach("approval rule", ruleImplies, own.approvals, parents.approvals),
    parents.holderKeyId !== void 0 && own.holderKeyId !== parents.holderKeyId && exceeds("it does not keep its parent's holder key")
  ];
}
function budgetImplies(own, parents) {
  return sameField(own.field, parents.field) && amountUnits(own.limit) <= amountUnits(parents.limit) && (own.periodMs ?? Infinity) >= (parents.periodMs ?? Infinity);
}
function ruleImplies(own, parents) {
  return own.approvers.every((name2) => parents.approvers.includes(name2)) && own.quorum >= parents.quorum && appliesAtLeastAsOften(own, parents);
}
function appliesAtLeastAsOften({ field, above, unless, after }, parents) {
  if (above !== void 0) {
    if (parents.above === void 0) return false;
    return sameField(field, parents.field) && amountUnits(above) <= amountUnits(parents.above);
  }
  if (unless) return parents.unless !== void 0 && constraintImplies(unless, parents.unless);
  if (after) return after.target === parents.after?.target && after.withinMs >= parents.after.withinMs;
  return true;
}

// src/rules/tokens.ts
var TOKEN_LINKS = {
  T1: ({ state, token: { issuer } }) => !state.find("root", issuer.parentReceiptId) && fault("ROOT_RECEIPT_NOT_FOUND", `'${issuer.parentReceiptId}' is no earlier, readable root`),
  T2: ({ state, token: { issuer } }) => hasHash(state.find("root", issuer.parentReceiptId), issuer.parentReceiptHash),
  X3: ({ state, token: token2 }) => {
    const named = token2.extensions?.parent;
    if (named === void 0) return void 0;
    const parent = state.find("token", named.tokenId);
    if (!parent) return fault("TOKEN_NOT_FOUND", `'${named.tokenId}' is no earlier, readable token`);
    const hasSameRoot = parent.document.issuer.parentReceiptId === token2.issuer.parentReceiptId;
    return hasSameRoot ? hasHash(parent, named.tokenHash) : broken("its parent token has another root");
  }
};
var TOKEN_RULES = {
  T3: ({ state, artifact, token: token2 }) => state.keys.signedBy(artifact.signed, token2.issuer.keyId, token2.issuer.agentId),
  T4: ({ state, token: token2 }) => state.keys.ownedBy(token2.delegatee.keyId, token2.delegatee.agentId),
  T5: ({ token: token2, parent: { type, document } }) => isAgent(token2.issuer.agentId, type === "root" ? document.authorizedAgent : document.delegatee.agentId),
  T6: ({ token: token2, parent }) => isSubset("action", token2.permittedActions, parent.document.permittedActions),
  T7: ({ token: token2, parent }) => isSubset("target", token2.permittedTargets, parent.document.permittedTargets),
  T8: livesWithinParent,
  T9: ({ token: token2, parent }) => isUnexpired(parent, instant(token2.issuedAt)),
  T10: ({ parent }) => grantsFrom(parent).map(isUnrevoked),
  T11: ({ token: token2, ...scene }) => staysActive(scene, token2.issuer.keyId, "ISSUER", instant(token2.issuedAt)),
  T12: ({ token: token2, ...scene }) => staysActive(scene, token2.delegatee.keyId, "DELEGATEE", instant(token2.issuedAt)),
  T13: ({ root: root2, parent }) => parent === root2 && root2.validTokens >= (root2.document.usagePolicy === "SINGLE_USE" ? 1 : root2.document.maxUses ?? Infinity) && fault("USAGE_LIMIT_EXCEEDED", "its root has given all the tokens that it may"),
  X1: knowsExtensions,
  X4: staysWithinDepth,
  K1: keepsTerms,
  K2: ({ state, token: { extensions } }) => extensions?.holderKeyId !== void 0 && state.keys.registered(extensions.holderKeyId),
  U1: keepsSubject,
  Z7: tokenKeepsPolicyPrivate,
  N4: goesToRecipient
};
function isSubset(what, own, parents) {
  const granted = new Set(parents);
  const extra = own.find((name2) => !granted.has(name2));
  return extra !== void 0 && exceeds(`its parent lacks the ${what} '${extra}'`);
}
function livesWithinParent({ state, token: token2, parent }) {
  return [
    instant(token2.expiresAt) > parent.expiresAt && [
      untimely("it ends after its parent"),
      parent.type === "token" && exceeds("it ends after its parent")
    ],
    instant(token2.issuedAt) + state.skew < parent.issuedAt && untimely("it starts before its parent")
  ];
}
function staysWithinDepth({ token: token2, root: root2, parent }) {
  const depth = token2.extensions?.maxDepth ?? 0;
  return [
    depth > (root2.document.extensions?.maxDepth ?? Infinity) && exceeds("it allows more depth than its root"),
    parent.type === "token" && [
      depth >= (parent.document.extensions?.maxDepth ?? 0) && exceeds("its parent leaves no room for its depth"),
      token2.freshnessBound.maxAgeMs > parent.document.freshnessBound.maxAgeMs && exceeds("it allows an older head than its parent")
    ]
  ];
}
function keepsSubject({ token: { extensions = {} }, parent }) {
  const demanded = parent.type === "token" && parent.document.extensions?.subject;
  return [
    demanded && !isSameSubject(extensions.subject, demanded) && exceeds("it does not keep its parent's subject"),
    extensions.subject && extensions.bearerHash !== void 0 && exceeds("it has both a subject and a bearer secret")
  ];
}

// src/replay/authority.ts
function endOfAuthority(state, call2) {
  const token2 = state.find("token", call2.delegation.tokenId);
  if (token2 === void 0) return void 0;
  const grants = grantsFrom(token2);
  const { approvals: ids = [], policyProof: policyProof2 } = call2.extensions ?? {};
  const answers = ids.flatMap((id) => state.answers.all.get(id) ?? []);
  const keys = [
    call2.executingAgentKeyId,
    ...grants.map(({ signerKeyId }) => signerKeyId),
    ...answers.map(({ signerKeyId }) => signerKeyId),
    token2.document.extensions?.holderKeyId,
    token2.root?.document.extensions?.privatePolicy?.approverKeyId
  ].flatMap((id) => id === void 0 ? [] : state.keys.get(id) ?? []);
  return earliest(
    policyProof2 ? BigInt(policyProof2.notAfter) * SECOND : token2.expiresAt,
    ...[...grants, ...answers, ...keys].map(({ expiresAt }) => expiresAt)
  );
}

// src/replay/judge.ts
var MAX_INHERITED = 64;
function judgeArtifact(scene, artifact) {
  const judgement = new Judgement(scene.entry.refId);
  switch (artifact.type) {
    case "root":
      return judgeRoot({ ...scene, artifact }, judgement);
    case "token":
      return judgeToken({ ...scene, artifact }, judgement);
    case "call":
      return judgeCall({ ...scene, artifact }, judgement);
    case "result":
      return judgeResult({ ...scene, artifact }, judgement);
    case "malformed":
      judgement.add("M1", malformed(artifact.why));
      return { type: "malformed", ...judged(scene, judgement) };
  }
}
function judged({ state, entry }, own, parentId, restsOn) {
  const parent = parentId === void 0 ? void 0 : state.artifacts.get(parentId);
  const ancestor = restsOn ?? parent;
  const inherit = ({ message, ...failure }) => ({
    ...failure,
    artifactId: own.artifactId,
    message: message.startsWith("inherited from ") ? message : `inherited from '${ancestor?.id}': ${message}`
  });
  const failures = [...own.failures, ...ancestor?.failures.slice(0, MAX_INHERITED).map(inherit) ?? []];
  return {
    id: own.artifactId,
    position: entry.position,
    parent,
    failures,
    violations: failures,
    gaps: own.gaps
  };
}
function grantFields({ entry, artifact: { document: grant2, hash: hash2 } }) {
  return {
    hash: hash2,
    entryHash: entry.entryHash,
    issuedAt: instant(grant2.issuedAt),
    expiresAt: instant(grant2.expiresAt),
    accounts: (grant2.extensions?.budgets ?? []).map((budget2) => new Account(budget2))
  };
}
function judgeRoot(scene, judgement) {
  const root2 = scene.artifact.document;
  judgement.apply(ROOT_RULES, { ...scene, root: root2 });
  const consent3 = root2.extensions?.consent;
  return {
    type: "root",
    ...judged(scene, judgement),
    ...grantFields(scene),
    document: root2,
    signerKeyId: root2.issuerKeyId,
    grantedBy: consent3 ? scene.state.people.signerOf(consent3) : { name: root2.authority.grantedBy, signedWith: "self-asserted", id: root2.issuerKeyId },
    validTokens: 0
  };
}
function judgeToken(scene, judgement) {
  const token2 = scene.artifact.document;
  const { state } = scene;
  const [rootId, parentId] = [token2.issuer.parentReceiptId, token2.extensions?.parent?.tokenId];
  const root2 = state.find("root", rootId);
  if (judgement.applyUntilFailure(TOKEN_LINKS, { ...scene, token: token2 }) && root2) {
    judgement.apply(TOKEN_RULES, { ...scene, token: token2, root: root2, parent: state.find("token", parentId) ?? root2 });
  }
  return {
    type: "token",
    ...judged(scene, judgement, parentId ?? rootId),
    ...grantFields(scene),
    document: token2,
    signerKeyId: token2.issuer.keyId,
    get root() {
      return state.find("root", rootId);
    },
    get parentToken() {
      return state.find("token", parentId);
    },
    idempotencyKeys: /* @__PURE__ */ new Map()
  };
}
function judgeCall(scene, judgement) {
  const call2 = scene.artifact.document;
  const { state } = scene;
  const { tokenId } = call2.delegation;
  const { retryOf, continues, approvals = [] } = call2.extensions ?? {};
  const [token2, root2] = [state.find("token", tokenId), state.find("root", call2.root.receiptId)];
  const named = state.find("call", retryOf ?? continues?.receiptId);
  const restsOn = named?.isAllowed && named.tokenId === tokenId && isSameRequest(named, requestOf(call2)) ? named : void 0;
  const args = state.settings.disclosures.about(call2.receiptId).argumentsOf(call2);
  const facts = { ...scene, call: call2, issuedAt: instant(call2.issuedAt), args };
  judgement.apply(CALL_ESSENTIALS, facts);
  const essential = [...judgement.failures];
  if (judgement.applyUntilFailure(CALL_LINKS, facts) && token2 && root2) {
    judgement.apply(CALL_RULES, { ...facts, token: token2, root: root2, grants: grantsFrom(token2), restsOn });
  }
  return {
    type: "call",
    ...judged(scene, judgement, tokenId, restsOn),
    ...isAllowed(call2) ? {} : { violations: essential, gaps: [] },
    ...requestOf(call2),
    statedId: call2.receiptId,
    hash: scene.artifact.hash,
    isAllowed: isAllowed(call2),
    isRetry: retryOf !== void 0,
    tokenId,
    agent: call2.executingAgent,
    keyId: call2.executingAgentKeyId,
    subject: call2.extensions?.subject,
    issuedAt: facts.issuedAt,
    leg: continues?.leg ?? 1,
    reasons: isAllowed(call2) ? [] : call2.verification.errors,
    restsOn,
    approvedBy: approvals.flatMap((id) => state.answers.approvals.get(id)?.signer ?? []),
    authorityEnds: isAllowed(call2) ? endOfAuthority(state, call2) : void 0,
    results: state.strayResults.get(scene.entry.refId) ?? [],
    isContinued: false
  };
}
function judgeResult(scene, judgement) {
  const result2 = scene.artifact.document;
  const { state } = scene;
  const call2 = state.find("call", result2.boundaryReceiptId);
  if (judgement.applyUntilFailure(RESULT_LINKS, { ...scene, result: result2 }) && call2) {
    judgement.apply(RESULT_RULES, { ...scene, result: result2, call: call2 });
  }
  const record = judged(scene, judgement, result2.boundaryReceiptId);
  const outlivedKey = state.evidence !== "reference ledger" && record.failures.every(({ rule, code }) => rule === "R5" && code !== "KEY_NOT_YET_ACTIVE");
  return {
    type: "result",
    ...record,
    violations: outlivedKey ? [] : judgement.failures,
    outlivedKey: outlivedKey && judgement.failures.length > 0,
    callId: result2.boundaryReceiptId,
    succeeded: result2.outcome === "SUCCESS",
    isUnfinished: result2.extensions?.unfinished ?? false
  };
}

// src/replay/replay.ts
function replayEntry(state, entry) {
  const scene = { state, entry };
  const { content } = entry;
  const judgement = new Judgement(entry.refId);
  const act2 = content?.type === "act" ? content.act : void 0;
  const takesEffect = act2 && judgement.apply(ACT_CONDITIONS, { ...scene, act: act2 });
  if (act2) judgement.apply(ACT_RULES, { ...scene, act: act2 });
  const signer = act2 && state.keys.get(act2.signerKeyId);
  const mayGoBack = signer?.owner === GOVERNANCE || takesEffect === true && entry.kind === "CLOCK_RESET";
  judgement.apply(ENTRY_RULES, { ...scene, mayGoBack });
  let artifact;
  if (content && "id" in content) {
    artifact = judgeArtifact(scene, content);
    if (!state.artifacts.has(artifact.id)) recordArtifact(scene, content, artifact);
  }
  if (takesEffect) recordAct(scene, act2);
  if (content?.type === "genesis" && state.head.position < 0) recordGenesis(scene, content.genesis);
  if (content?.type === "reference revocation") revokeGrant(scene, content.artifactId);
  state.head = { position: entry.position, hash: entry.entryHash, recordedAt: entry.recordedAt };
  state.passEntry(entry.position, entry.entryHash);
  if (state.evidence !== "bundle") state.passEntry(state.passedLines, entry.entryHash);
  state.passedLines += 1;
  return { faults: judgement.failures, artifact };
}
function replayUnreadableLine(state, why) {
  const judgement = new Judgement("");
  judgement.add("A7", [malformed(why), broken("the line is not an entry")]);
  judgement.add("L0", isPinned(state, void 0));
  state.head.position += 1;
  state.passedLines += 1;
  return { faults: judgement.failures };
}
function skipTo(state, { position, prevHash, recordedAt }) {
  if (position > state.head.position + 1) state.head = { position: position - 1, hash: prevHash, recordedAt };
}

// src/verdict/chain.ts
function summaryOf(call2) {
  const { action, target, subject: subject2 = null } = call2;
  return { action, target, issuedAt: showTime(call2.issuedAt), outcome: endingOf(call2), subject: subject2 };
}
function endingOf(call2) {
  if (!call2.isAllowed) return "refused";
  if (!hasKnownOutcome(call2)) return "unknown";
  const result2 = outcomeOf(call2);
  if (result2?.isUnfinished) return "unfinished";
  return result2?.succeeded ? "success" : "failure";
}
function linkOf(record) {
  return record.type === "malformed" ? [] : [{ kind: record.type, id: record.id, summary: linesOn(record) }];
}
var showSubject = ({ id, issuer }) => `${id} at ${issuer}`;
function linesOn(record) {
  if (record.type === "result")
    return [record.isUnfinished ? "unfinished" : record.succeeded ? "success" : "failure"];
  if (record.type === "call") {
    return present([
      `${record.agent} ${record.isAllowed ? "allowed" : "refused"} ${record.action} on ${record.target}`,
      `at ${showTime(record.issuedAt)}`,
      record.subject && `for ${showSubject(record.subject)}`
    ]);
  }
  const { permittedTargets, permittedActions, extensions = {} } = record.document;
  const [parties, ...ownTerms] = partiesAndOwnTerms(record);
  return present([
    parties,
    `tools: ${permittedTargets.join(", ")}`,
    `actions: ${permittedActions.join(", ")}`,
    `from ${showTime(record.issuedAt)} until ${showTime(record.expiresAt)}`,
    ...(extensions.constraints ?? []).map((each) => `${toolsOf(each)}: ${showConstraint(each)}`),
    ...(extensions.budgets ?? []).map((each) => `${toolsOf(each)}: ${showBudget(each)}`),
    ...(extensions.approvals ?? []).map((each) => `${toolsOf(each)}: ${showApprovalRule(each)}`),
    extensions.holderKeyId !== void 0 && `each request must be signed by the key ${extensions.holderKeyId}`,
    ...ownTerms
  ]);
}
var present = (lines) => lines.filter((line) => typeof line === "string");
function partiesAndOwnTerms(grant2) {
  if (grant2.type === "token") {
    const { issuer, delegatee, extensions: { subject: subject2 } = {} } = grant2.document;
    return [
      `${issuer.agentId} delegates to ${delegatee.agentId}`,
      subject2 && `only for ${showSubject(subject2)}`
    ];
  }
  const { document, grantedBy } = grant2;
  const { privatePolicy: privatePolicy2, pins = [] } = document.extensions ?? {};
  return [
    `${grantedBy.name} (${grantedBy.signedWith}) authorizes ${document.authorizedAgent}`,
    privatePolicy2 && `under the private policy ${privatePolicy2.commitment}`,
    ...pins.map(({ target }) => `${target}: only while its definition is unchanged`)
  ];
}
var toolsOf = ({ target }) => target ?? "all tools";
var showField2 = (field = []) => field.length > 0 ? field.join(".") : "the arguments";
var seconds = (milliseconds) => counted(milliseconds / 1e3, "second");
function showConstraint({ field, optional, test, values: values2 }) {
  const operands = values2.map((value2) => JSON.stringify(value2)).join(", ");
  return `${showField2(field)}${optional ? ", if given," : ""} must pass the test ${test} ${operands}`;
}
function showBudget({ field, limit, periodMs }) {
  const what = field?.length ? `the sum of ${showField2(field)}` : "the number of calls";
  return `${what} is at most ${limit}${periodMs === void 0 ? "" : ` in any ${seconds(periodMs)}`}`;
}
function showApprovalRule({ quorum, approvers, field, above, unless, after }) {
  return present([
    `a call needs ${counted(quorum, "approval")} by ${approvers.join(" or ")}`,
    above !== void 0 && `if ${showField2(field)} is above ${above}`,
    unless && `or else ${showConstraint(unless)}`,
    after && `if ${after.target} was called in the last ${seconds(after.withinMs)}`
  ]).join(", ");
}

// src/verdict/gaps.ts
var GAPS = {
  unpinned: "That this is the expected ledger: no trust file was given",
  "open-tail": "That the ledger's end was not cut or rewritten: no sound checkpoint shows it",
  "past-checkpoint": "That the entries after the last checkpoint were not cut or rewritten",
  "unwitnessed-tail": "That enough witnesses saw the newest entries",
  "own-clock": "That authority had not expired when it was used: only the gateway's clock says so",
  "dated-ahead": "That budgets per period were kept: witnesses saw entries before their dates",
  "unread-lines": "Anything from the line on at which the audit had to stop",
  "unreadable-payloads": "Anything in the lines of the payload file that cannot be read",
  "stray-payloads": "The truth of the payloads that belong to no receipt in the ledger",
  "reference-keys": "That the keys file is right: a reference ledger records no keys",
  "reference-revokers": "Who revoked each grant: a reference ledger's revocations are not signed",
  "stray-artifacts": "Anything about the artifacts that the ledger does not record: its end may have been cut",
  "unknown-outcome": "How the call ended: it has no valid result",
  "client-ran": "That the call ran as it was checked: only the agent's client says so",
  "unseen-arguments": "That the arguments met the constraints: they were not disclosed",
  "unseen-amount": "That a budget was charged the true amount: the arguments were not disclosed",
  "unseen-threshold": "That the amount was too small to need approval: the arguments were not disclosed",
  "unseen-exemption": "That the arguments needed no approval: they were not disclosed",
  "own-interval": "That an earlier call was long enough ago to need no approval: only the gateway's clock says so",
  "own-pace": "That budgets per period were kept: only the gateway's clock says so",
  "reset-pace": "That a budget's period had passed: the ledger's clock was set back",
  "unchecked-leg": "That the input of a later round met the constraints, which bind only the arguments",
  "unsigned-leg": "That the holder sent the input of a later round: only the first round is signed",
  "unapproved-leg": "That approvers agreed to the input of a later round: they sign only the arguments",
  "uncharged-leg": "That a call of several rounds took effect only once: later rounds are not charged",
  "undisclosed-arguments": "What the arguments were: only their hash is here",
  "undisclosed-input": "What the input of a later round was: only its hash is here",
  "undisclosed-result": "What the result was: only its hash is here",
  "erased-arguments": "What the arguments were: the ledger records that they were erased",
  "erased-result": "What the result was: the ledger records that it was erased",
  "erased-terms": "That the arguments kept to the grant's terms: the ledger records that they were erased",
  "unopened-policy": "What the private policy allows: a proof shows only that it was obeyed",
  "unopened-call": "That a proof is about the call that was sent: this needs the payload and its opening",
  "unproven-leg": "That the private policy allows a later round: only the first round has a proof",
  "unseen-denial": "That no approval hidden in a proof had been denied: such denials are not recorded",
  "unpinned-people": "That the people are who they are said to be: the trust file pins no entry that requires them",
  "before-person-required": "That a person stood behind the call: it was made before one was required",
  "key-approves-policy": "That a person gave the approvals under a private policy: a key signs those",
  "unseen-consents": "That no credential ended or lost a right, and no consent was used or denied, outside this bundle",
  "unseen-revocations": "That no grant or key was revoked outside this bundle",
  "unseen-entries": "That the nonce was new, that budgets and use limits were kept, and that approvals were unused and not withdrawn: these depend on entries outside this bundle",
  "unseen-precedent": "That no call outside this bundle made this one need approval",
  "unseen-predecessor": "That the root which this one replaces had ended, and was replaced only once",
  unwitnessed: "That the ledger has no other history: no trusted witness cosigned the checkpoint"
};
var AFTER_ERASURE = {
  "undisclosed-arguments": "erased-arguments",
  "undisclosed-input": "erased-arguments",
  "undisclosed-result": "erased-result",
  "unseen-arguments": "erased-terms",
  "unseen-amount": "erased-terms",
  "unseen-threshold": "erased-terms",
  "unseen-exemption": "erased-terms"
};
function afterErasure(gap) {
  return AFTER_ERASURE[gap] ?? gap;
}
function listGaps(general, ofCalls) {
  const calls = new Map(general.map((id) => [id, 0]));
  for (const gaps2 of ofCalls) {
    for (const id of new Set(gaps2)) calls.set(id, (calls.get(id) ?? 0) + 1);
  }
  const gaps = [...calls].map(([id, calls2]) => ({ id, calls: calls2 }));
  return { notEstablished: gaps.map(({ id }) => GAPS[id]), gaps };
}
function gapsWhere(conditions) {
  return Object.keys(conditions).filter((id) => conditions[id]);
}

// src/verdict/artifact.ts
var INTEGRITY_CODES = /* @__PURE__ */ new Set([
  "INVALID_SIGNATURE",
  "UNKNOWN_KEY",
  "MALFORMED_ARTIFACT",
  "CHAIN_INTEGRITY_VIOLATION",
  "KEY_OWNER_MISMATCH",
  "AGENT_MISMATCH",
  "ROOT_RECEIPT_NOT_FOUND",
  "TOKEN_NOT_FOUND",
  "PARENT_HASH_MISMATCH",
  "PAYLOAD_HASH_MISMATCH",
  "OBSERVED_REQUEST_MISMATCH",
  "RESULT_WITHOUT_VALID_BOUNDARY",
  "RESULT_FOR_BLOCKED_BOUNDARY"
]);
function chainOf(artifact) {
  const chain = [];
  for (let next = artifact; next; next = next.parent) chain.push(next);
  return chain;
}
function callsOf(state, artifact) {
  const call2 = state.find("call", artifact.type === "result" ? artifact.callId : artifact.id);
  if (call2 === void 0) return [];
  return call2.isAllowed ? callsFrom(call2) : [call2];
}
function outcomeGaps(artifact) {
  return gapsWhere({
    "unknown-outcome": artifact.type === "call" && artifact.isAllowed && !hasKnownOutcome(artifact)
  });
}
function verdictOnNothing(faults, gaps) {
  return verdictOn(void 0, { failures: [], results: [], faults, shortfalls: [], gaps, strict: false });
}
function verdictOn(artifact, evidence) {
  const chain = chainOf(artifact);
  const call2 = chain.find((record) => record.type === "call");
  const calls = call2 ? callsFrom(call2) : [];
  const related = [...chain.filter(({ type }) => type === "root" || type === "token"), ...evidence.results];
  const violations = [...related.flatMap((record) => record.violations), ...evidence.faults];
  const isViolation = violations.length > 0 || chain.some((record) => record.violations.length > 0);
  const found = [...evidence.failures, ...violations, ...evidence.shortfalls];
  const atExecution = distinct([...found, ...unconfirmedReasons(call2, found)]);
  const errors = [...atExecution, ...laterRevocations(chain)];
  const valid = errors.length === 0;
  const isComplete = valid && !(evidence.strict && evidence.gaps.gaps.length > 0);
  return {
    exitCode: isViolation ? 1 : isComplete ? 0 : 3,
    kind: "artifact",
    verdict: {
      receiptId: artifact?.id ?? null,
      valid,
      chainIntact: !errors.some(({ code }) => INTEGRITY_CODES.has(code)),
      freshnessSatisfied: !errors.some(({ code }) => code === "FRESHNESS_VIOLATION"),
      authorizedAtExecution: atExecution.length === 0,
      errors,
      ...evidence.gaps,
      grantedBy: isViolation ? null : chain.find((record) => record.type === "root")?.grantedBy ?? null,
      approvedBy: isViolation ? [] : calls.toReversed().flatMap(({ approvedBy }) => approvedBy),
      call: call2 && !isViolation ? summaryOf(call2) : null,
      chain: isViolation ? [] : [.../* @__PURE__ */ new Set([...chain.toReversed(), ...call2?.results ?? []])].flatMap(linkOf)
    }
  };
}
function distinct(failures) {
  const keyed = failures.map(
    (each) => [JSON.stringify([each.rule, each.code, each.artifactId, each.message]), each]
  );
  return [...new Map(keyed).values()];
}
function unconfirmedReasons(call2, found) {
  if (call2 === void 0) return [];
  const confirmed = new Set(found.map(({ code }) => code));
  return call2.reasons.filter((code) => !confirmed.has(code)).map((code) => ({
    code,
    rule: "recorded",
    artifactId: call2.id,
    message: "only the gateway gives this reason"
  }));
}
function laterRevocations(chain) {
  return chain.flatMap((grant2, index) => {
    if (grant2.type !== "root" && grant2.type !== "token") return [];
    const [{ revocation: revocation2 }, revoked] = [grant2, isUnrevoked(grant2)];
    if (!revocation2 || !revoked || revocation2.isMoot) return [];
    const failsByIt = ({ type, position, failures }) => type !== "result" && position > revocation2.position && failures.some(({ code }) => code === revoked.code);
    if (chain.slice(0, index).some(failsByIt)) return [];
    return [{ ...revoked, rule: grant2.type === "root" ? "B11" : "B9", artifactId: grant2.id }];
  });
}

// src/rules/checkpoints.ts
var SIGNERS = ["gateway", GOVERNANCE, "checkpoint-signer"];
function checkpointFacts(state, checkpoint) {
  const cosigned = (state.settings.trust?.witnesses ?? []).map((key, witness) => ({
    witness,
    times: cosignatureTimes(checkpoint, key)?.map((seconds2) => BigInt(seconds2) * SECOND) ?? null
  }));
  return { state, checkpoint, cosigned };
}
var CHECKPOINT_RULES = {
  C1: isSignedByLedger,
  C3: ({ checkpoint, cosigned }) => cosigned.some(({ times }) => times === null) && fault("INVALID_SIGNATURE", `a cosignature on the checkpoint of ${checkpoint.size} entries does not hold`)
};
function isSignedByLedger({ state, checkpoint }) {
  const because = (code, why) => fault(code, `the checkpoint of ${checkpoint.size} entries ${why}`);
  if (checkpoint.origin !== state.origin)
    return because("TRUST_ROOT_MISMATCH", `is of the ledger '${checkpoint.origin}'`);
  const signatures = [...state.keys.all()].filter(({ owner }) => SIGNERS.includes(owner)).map((key) => ({ key, verdict: signatureBy(checkpoint, key.publicKey) })).filter(({ verdict }) => verdict !== "none");
  if (signatures.length === 0) return because("UNKNOWN_KEY", "is signed by no key that may sign checkpoints");
  if (signatures.some(({ verdict }) => verdict === "bad"))
    return because("INVALID_SIGNATURE", "has a bad signature");
  const inactive = signatures.map(
    ({ key }) => state.keys.activeAt(key.id, "ISSUER", latest(key.registeredAt, state.head.recordedAt))
  );
  return !inactive.includes(void 0) && inactive[0];
}

// src/tlog/merkle.ts
var leafHash = (data) => sha256(concatBytes(Uint8Array.of(0), data));
var nodeHash = (left, right) => sha256(concatBytes(Uint8Array.of(1), left, right));
var MerkleTree = class {
  size = 0;
  #peaks = [];
  append(leafData) {
    let completed = 0;
    for (let size = this.size++; size % 2 === 1; size = (size - 1) / 2) completed++;
    const joined2 = this.#peaks.splice(this.#peaks.length - completed);
    this.#peaks.push(joined2.reduceRight((right, left) => nodeHash(left, right), leafHash(leafData)));
  }
  root() {
    if (this.size === 0) return sha256(new Uint8Array());
    return this.#peaks.reduceRight((right, left) => nodeHash(left, right));
  }
};
function inclusionHolds(size, leaves, proof, root2) {
  const positions = [...leaves.keys()];
  const inTree = (position) => Number.isInteger(position) && position >= 0 && position < size;
  if (!Number.isSafeInteger(size) || positions.length === 0 || !positions.every(inTree)) return false;
  if (proof.some((hash2) => hash2.length !== 32)) return false;
  let used = 0;
  function rangeHash(start, end, listed) {
    if (end - start === 1) {
      const data = leaves.get(start);
      return data && leafHash(data);
    }
    let half = 1;
    while (2 * half < end - start) half *= 2;
    const middle = start + half;
    const onLeft = listed.filter((position) => position < middle);
    const onRight = listed.filter((position) => position >= middle);
    let left = onLeft.length > 0 ? rangeHash(start, middle, onLeft) : void 0;
    const right = onRight.length > 0 ? rangeHash(middle, end, onRight) : proof[used++];
    if (onLeft.length === 0) left = proof[used++];
    return left && right && nodeHash(left, right);
  }
  const computed = rangeHash(0, size, positions);
  return computed !== void 0 && used === proof.length && equalBytes(computed, root2);
}

// src/verdict/witnesses.ts
function earliestTimes(cosigned) {
  const earliestOf = /* @__PURE__ */ new Map();
  for (const { witness, times } of cosigned) {
    for (const time2 of times ?? []) earliestOf.set(witness, earliest(time2, earliestOf.get(witness) ?? time2));
  }
  return earliestOf;
}
function sightingOf(times, quorum) {
  const sorted = [...times.values()].sort((one, other) => Number(one - other));
  const [first, last] = [sorted[0], sorted[Math.max(quorum, 1) - 1]];
  return first === void 0 || last === void 0 ? void 0 : { first, seenBy: last + SECOND };
}
var WitnessedClock = class {
  state;
  /** Witnesses saw the ledger without its next entry at this time. */
  floor = 0n;
  hasFailedUnderFloor = false;
  found = [];
  lastTimes = /* @__PURE__ */ new Map();
  /** The earliest end of authority among the allowed calls that no sighting covers yet. */
  unseenUntil;
  hasSighting = false;
  sawACallLate = false;
  isDatedAhead = false;
  constructor(state) {
    this.state = state;
  }
  takeEntry(entry, artifact) {
    const bound2 = this.floor - this.state.skew;
    if (this.hasSighting && entry.recordedAt < bound2 && !this.hasFailedUnderFloor) {
      this.hasFailedUnderFloor = true;
      this.fail(entry, "TIMING_VIOLATION", `it is dated ${showTime(entry.recordedAt)}`);
    }
    if (artifact?.type !== "call" || artifact.authorityEnds === void 0) return;
    const { parent: token2, issuedAt, authorityEnds } = artifact;
    if (token2?.type === "token" && issuedAt < token2.expiresAt && token2.expiresAt <= bound2) {
      this.fail(entry, "TOKEN_EXPIRED", `its token expired at ${showTime(token2.expiresAt)}`);
    }
    this.unseenUntil = earliest(authorityEnds, this.unseenUntil ?? authorityEnds);
  }
  /** Takes the witnesses' times for a checkpoint that ends with the last entry. */
  takeTimes(times) {
    const { skew, head, settings } = this.state;
    const clockWentBack = [...times].some(([witness, time2]) => time2 < (this.lastTimes.get(witness) ?? time2));
    for (const [witness, time2] of times) this.lastTimes.set(witness, time2);
    const sighting = sightingOf(times, settings.trust?.quorum ?? 0);
    if (sighting === void 0) return;
    const { first, seenBy } = sighting;
    const floorWasStale = this.floor > seenBy + skew && !clockWentBack;
    if (floorWasStale) this.found = this.found.filter(({ floor }) => floor <= seenBy + skew);
    if (floorWasStale || this.floor < first) [this.floor, this.hasFailedUnderFloor] = [first, false];
    this.isDatedAhead ||= head.recordedAt > seenBy + skew;
    this.sawACallLate ||= seenBy > (this.unseenUntil ?? seenBy);
    this.hasSighting = true;
    this.unseenUntil = void 0;
  }
  violations() {
    return this.found.map(({ violation }) => violation);
  }
  gaps() {
    const sawAllInTime = this.hasSighting && !this.sawACallLate && this.unseenUntil === void 0;
    return gapsWhere({ "own-clock": !sawAllInTime, "dated-ahead": this.isDatedAhead });
  }
  fail({ refId, position }, code, what) {
    const message = `${what}, yet at ${showTime(this.floor)} witnesses saw the ledger without it`;
    const violation = { code, rule: "C5", artifactId: refId, message, sequenceNumber: position, line: null };
    this.found.push({ violation, floor: this.floor });
  }
};

// src/verdict/coverage.ts
function leafOf(entryHash) {
  return fromHex(entryHash) ?? new Uint8Array();
}
var Coverage = class {
  /** The size of the largest complete checkpoint. */
  complete = 0;
  state;
  clock;
  tree = new MerkleTree();
  /** The checkpoints that the replay has not reached, the smallest last. */
  waiting;
  constructor(state, clock, checkpoints) {
    this.state = state;
    this.clock = clock;
    this.waiting = checkpoints.toSorted((one, other) => other.size - one.size);
  }
  /** Judges the checkpoints that end with this entry, which has just been replayed. */
  takeEntry(entry) {
    if (this.waiting.length === 0) return [];
    this.tree.append(leafOf(entry.entryHash));
    const copies = this.waiting.splice(this.waiting.findLastIndex(({ size }) => size > this.tree.size) + 1);
    const judgement = new Judgement("checkpoint");
    const sound = copies.map((copy) => this.judge(copy, judgement)).filter((cosigned) => cosigned !== void 0);
    if (sound.length > 0) {
      const times = earliestTimes(sound.flat());
      if (times.size >= this.quorum) this.complete = this.tree.size;
      this.clock.takeTimes(times);
    }
    return judgement.failures;
  }
  /** Judges the checkpoints that cover more than the ledger has. */
  finish() {
    const judgement = new Judgement("checkpoint");
    for (const checkpoint of this.waiting.splice(0).reverse()) this.judge(checkpoint, judgement);
    return judgement.failures;
  }
  gaps(entries, isSound) {
    const isClosed = isSound && this.complete > 0;
    return gapsWhere({
      "open-tail": !isClosed,
      "past-checkpoint": isClosed && entries > this.complete,
      "unwitnessed-tail": this.quorum > 0 && entries > this.complete
    });
  }
  get quorum() {
    return this.state.settings.trust?.quorum ?? 0;
  }
  /** Gives the cosignatures of a checkpoint that passes C1, C3 and C2. */
  judge(checkpoint, judgement) {
    const facts = checkpointFacts(this.state, checkpoint);
    if (!judgement.applyUntilFailure(CHECKPOINT_RULES, facts)) return void 0;
    const matches = checkpoint.size === this.tree.size && equalBytes(checkpoint.rootHash, this.tree.root());
    const cut = `the ledger does not begin with the ${checkpoint.size} entries that a checkpoint covers`;
    return judgement.add("C2", !matches && broken(cut)) ? facts.cosigned : void 0;
  }
};

// src/verdict/notes.ts
var OWN_WORD = ["B1", "B2", "B3", "B16", "A2", "A3", "A4", "X1", "X5", "Q1", "P1", "Z2"];
var CAUSED_BY_CALLERS = ["TOKEN_NOT_FOUND", "CONSTRAINT_VIOLATED"];
var DEPEND_ON_AMOUNTS = ["BUDGET_EXCEEDED", "APPROVAL_REQUIRED", "APPROVAL_DENIED"];
function noteOn(state, entry, { faults, artifact }, hasPayloads) {
  const { content, position } = entry;
  if (content?.type === "act" && faults.length === 0) {
    const { act: act2 } = content;
    if (act2.kind === "CLOCK_RESET")
      return `Entry ${position} resets the ledger's time to ${showTime(entry.recordedAt)}`;
    if (act2.kind === "ERASURE")
      return `Entry ${position} erases the payloads of calls, ${act2.calls.length} in all`;
  }
  if (artifact?.type === "result" && artifact.outlivedKey) {
    return `The key of the result at entry ${position} had ended, so the call's outcome is not established`;
  }
  if (content?.type !== "call" || artifact?.type !== "call" || artifact.isAllowed) return void 0;
  const isWithheld = hasPayloads && state.settings.disclosures.about(artifact.id).hashes.payload.length === 0;
  const doubt = doubtAbout(artifact, isWithheld && Boolean(content.document.extensions?.spent?.length));
  return doubt && `The refusal at entry ${position} ${doubt}`;
}
function doubtAbout(refusal, hidesAmount) {
  const { failures } = refusal;
  const [unconfirmed] = unconfirmedReasons(refusal, failures);
  if (unconfirmed) return `gives the reason '${unconfirmed.code}', which the replay does not find`;
  const own = failures.find(({ rule, code }) => OWN_WORD.includes(rule) && !CAUSED_BY_CALLERS.includes(code));
  if (own) return `fails rule ${own.rule} by what the gateway itself stated`;
  const restsOnAmount = failures.every(({ code }) => DEPEND_ON_AMOUNTS.includes(code));
  return hidesAmount && restsOnAmount ? "rests on an amount that is not disclosed" : void 0;
}

// src/verdict/tally.ts
var MAX_LISTED = 1e3;
var Tally = class {
  items = [];
  count = 0;
  add(item) {
    if (this.count < MAX_LISTED) this.items.push(item);
    this.count += 1;
  }
};
var Faults = class {
  items = [];
  sorts = /* @__PURE__ */ new Set();
  add(failure) {
    const sort = `${failure.rule} ${failure.code}`;
    if (this.items.length < MAX_LISTED || !this.sorts.has(sort)) this.items.push(failure);
    this.sorts.add(sort);
  }
};

// src/verdict/ledger.ts
var NOWHERE = { sequenceNumber: null, line: null };
var Audit = class {
  state;
  notes = new Tally();
  /** The gaps that reading the files has left. */
  gapsOfFiles = /* @__PURE__ */ new Set();
  /** How many lines have been taken. */
  entries = 0;
  hasPayloads;
  clock;
  coverage;
  violations = new Tally();
  /** The violations that count against every artifact. */
  faults = new Faults();
  /** Every call and result, even one whose id was taken. */
  receipts = [];
  /** By the id that they state, the allowed calls that await a result. A retry has none of its own. */
  awaited = /* @__PURE__ */ new Map();
  /** The calls whose result was signed after its key had ended. */
  outlived = [];
  /** Whether the entry that the trust file pins as requiring a person has as many lines before it as its number. */
  pinIsInPlace = false;
  constructor(state, checkpoints, hasPayloads) {
    this.state = state;
    this.hasPayloads = hasPayloads;
    this.clock = new WitnessedClock(state);
    this.coverage = new Coverage(state, this.clock, checkpoints);
  }
  takeEntry(entry, line) {
    const step = replayEntry(this.state, entry);
    const { faults, artifact } = step;
    const place = { sequenceNumber: entry.position, line };
    const pinned = this.state.settings.trust?.personRequired;
    if (this.entries === pinned?.sequenceNumber) this.pinIsInPlace = entry.entryHash === pinned.entryHash;
    this.entries += 1;
    this.addFaults(faults, place);
    for (const failure of artifact?.violations ?? []) this.violations.add({ ...failure, ...place });
    if (artifact?.type === "call" || artifact?.type === "result") this.receipts.push(artifact);
    if (artifact) this.matchResults(artifact);
    const note = noteOn(this.state, entry, step, this.hasPayloads);
    if (note) this.notes.add(note);
    this.clock.takeEntry(entry, artifact);
    this.addFaults(this.coverage.takeEntry(entry));
  }
  takeUnreadableLine(why, line) {
    const { faults } = replayUnreadableLine(this.state, why);
    this.entries += 1;
    this.addFaults(faults, { sequenceNumber: this.state.head.position, line });
  }
  addFaults(faults, place = NOWHERE) {
    for (const fault2 of faults) {
      this.faults.add(fault2);
      this.violations.add({ ...fault2, ...place });
    }
  }
  /** Runs the rules that need the whole ledger. */
  finish() {
    const judgement = new Judgement("people");
    judgement.add("N12", holdsPinnedRequirement(this.state, { isInPlace: this.pinIsInPlace }));
    this.addFaults([...this.coverage.finish(), ...judgement.failures]);
    const idsOf = (type) => new Set(this.receipts.filter((each) => each.type === type).map(callIdOf));
    const [calls, answered] = [idsOf("call"), idsOf("result")];
    const isStray = [...this.state.settings.disclosures.byCall].some(
      ([id, { hashes }]) => !calls.has(id) || hashes.result.length > 0 && !answered.has(id)
    );
    if (isStray) this.gapsOfFiles.add("stray-payloads");
  }
  get hasViolation() {
    return this.violations.count + this.clock.violations().length > 0;
  }
  report(strict) {
    const { state, violations, notes, coverage } = this;
    for (const violation of this.clock.violations()) violations.add(violation);
    const calls = this.receipts.filter((receipt2) => receipt2.type === "call");
    const allowed = calls.filter(({ isAllowed: isAllowed2 }) => isAllowed2);
    const unknown = [...this.outlived, ...this.awaited.values()];
    for (const { id, position } of unknown)
      notes.add(`The call '${id}' at entry ${position} has no known outcome`);
    const gaps = listGaps(
      this.generalGaps(),
      this.receipts.map((receipt2) => this.gapsOf(receipt2))
    );
    const ok = violations.count === 0;
    if (ok && coverage.complete > 0)
      notes.add(`A checkpoint covers the entries through ${coverage.complete - 1}`);
    const roots = state.grants.filter((grant2) => grant2.type === "root");
    return {
      exitCode: !ok ? 1 : strict && gaps.gaps.length + unknown.length > 0 ? 3 : 0,
      kind: "ledger",
      report: {
        ok,
        origin: state.origin ?? null,
        entries: this.entries,
        headHash: state.head.hash,
        calls: {
          allowed: allowed.length,
          blocked: calls.length - allowed.length,
          outcomeUnknown: unknown.length
        },
        erasedCalls: state.erased.size,
        violationCount: violations.count,
        violations: violations.items,
        noteCount: notes.count,
        notes: notes.items,
        ...gaps,
        grantedBy: ok ? distinctSigners(roots.map(({ grantedBy }) => grantedBy)) : [],
        approvedBy: ok ? distinctSigners([...state.answers.approvals.values()].map(({ signer }) => signer)) : []
      }
    };
  }
  verdictOn(id, strict) {
    const artifact = this.state.artifacts.get(id);
    const backdated = this.clock.violations().map(({ sequenceNumber, line, ...failure }) => failure);
    const faults = [...this.faults.items, ...backdated];
    if (artifact === void 0) {
      if (faults.length > 0) return verdictOnNothing(faults, listGaps(this.generalGaps(), []));
      throw new NoVerdict(`No artifact in the ledger has the id '${id}'.`);
    }
    const calls = callsOf(this.state, artifact);
    const results = calls.flatMap((call2) => call2.results);
    const receipts = /* @__PURE__ */ new Set([artifact, ...calls, ...results]);
    return verdictOn(artifact, {
      failures: artifact.failures,
      results,
      faults,
      shortfalls: [],
      gaps: listGaps(this.generalGaps(), [
        outcomeGaps(artifact),
        ...[...receipts].map((each) => this.gapsOf(each))
      ]),
      strict
    });
  }
  /** A result that is a violation is reported as that, so it too ends the wait. */
  matchResults(artifact) {
    if (artifact.type === "call" && artifact.isAllowed && !artifact.isRetry)
      this.awaited.set(artifact.statedId, artifact);
    if (artifact.type !== "result") return;
    const call2 = this.awaited.get(artifact.callId);
    this.awaited.delete(artifact.callId);
    if (call2 && artifact.outlivedKey) this.outlived.push(call2);
  }
  generalGaps() {
    const { settings, people, evidence } = this.state;
    return [
      ...gapsWhere({
        unpinned: !settings.trust,
        "unpinned-people": people.credentials.size > 0 && !settings.trust?.personRequired,
        "reference-keys": evidence === "reference ledger",
        "reference-revokers": evidence === "reference ledger"
      }),
      ...this.coverage.gaps(this.entries, this.faults.items.length === 0),
      ...this.clock.gaps(),
      ...this.gapsOfFiles
    ];
  }
  /** The gaps that the rules found for an artifact, and the parts of it that the payload file lacks. */
  gapsOf(artifact) {
    const callId = callIdOf(artifact);
    const { hashes } = this.state.settings.disclosures.about(callId);
    const lacks = (part2) => this.hasPayloads && hashes[part2].length === 0;
    const isAllowedCall = artifact.type === "call" && artifact.isAllowed;
    const gaps = artifact.gaps.concat(
      gapsWhere({
        "undisclosed-arguments": isAllowedCall && lacks("payload"),
        "undisclosed-input": isAllowedCall && artifact.leg > 1 && lacks("input"),
        "undisclosed-result": artifact.type === "result" && lacks("result")
      })
    );
    return this.state.erased.has(callId) ? gaps.map(afterErasure) : gaps;
  }
};
function callIdOf(artifact) {
  if (artifact.type === "result") return artifact.callId;
  return artifact.type === "call" ? artifact.statedId : artifact.id;
}
function distinctSigners(signers) {
  return [...new Map(signers.map((signer) => [JSON.stringify(signer), signer])).values()];
}

// src/input/source.ts
var MEBIBYTE = 2 ** 20;
var LIMITS = {
  line: MEBIBYTE,
  payloadLine: 64 * MEBIBYTE,
  document: 64 * MEBIBYTE,
  bundle: 128 * MEBIBYTE,
  checkpoints: 256 * MEBIBYTE
};
var NEWLINE = 10;
var isSpace = (byte = 0) => byte === 32 || byte >= 9 && byte <= 13;
function trimmed2(bytes) {
  let [start, end] = [0, bytes.length];
  for (; ; ) {
    if (isSpace(bytes[start])) start += 1;
    else if (bytes[start] === 239 && bytes[start + 1] === 187 && bytes[start + 2] === 191) start += 3;
    else break;
  }
  while (end > start && isSpace(bytes[end - 1])) end -= 1;
  return bytes.subarray(start, end);
}
function joined(chunks) {
  const whole2 = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    whole2.set(chunk, at);
    at += chunk.length;
  }
  return whole2;
}
async function* linesOf({ chunks }, limit) {
  let parts = [];
  let [number2, length] = [1, 0];
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const part2 = chunk.subarray(start, newline < 0 ? chunk.length : newline);
      const wasWithinLimit = length <= limit;
      start += part2.length + 1;
      length += part2.length;
      if (length <= limit) parts.push(part2);
      else if (wasWithinLimit) yield { number: number2, hasNewline: false, bytes: void 0 };
      if (newline < 0) continue;
      const bytes2 = trimmed2(joined(parts));
      if (length <= limit && bytes2.length > 0) yield { number: number2, hasNewline: true, bytes: bytes2 };
      [parts, number2, length] = [[], number2 + 1, 0];
    }
  }
  const bytes = trimmed2(joined(parts));
  if (length <= limit && bytes.length > 0) yield { number: number2, hasNewline: false, bytes };
}
function valueOn({ bytes }) {
  if (bytes === void 0) throw new Unjudgeable("the line is past the limit of length");
  try {
    return parseJson(bytes);
  } catch (error) {
    if (error instanceof TooDeepError) throw new Unjudgeable(error.message);
    if (error instanceof JsonError) return void 0;
    throw error;
  }
}
function firstValueIn(start) {
  const bytes = trimmed2(start);
  const newline = bytes.indexOf(NEWLINE);
  try {
    return parseJson(trimmed2(newline < 0 ? bytes : bytes.subarray(0, newline)));
  } catch (error) {
    if (error instanceof JsonError) return void 0;
    throw error;
  }
}
async function bytesOf({ chunks }, limit) {
  const parts = [];
  let length = 0;
  for await (const chunk of chunks) {
    length += chunk.length;
    if (length > limit) throw new NoVerdict(`it is past the limit of ${limit / MEBIBYTE} MiB`);
    parts.push(chunk);
  }
  return joined(parts);
}
async function documentOf(source, limit) {
  return parseJson(trimmed2(await bytesOf(source, limit)));
}
async function reading(source, read) {
  try {
    return await read(source);
  } catch (error) {
    if (!(error instanceof NoVerdict || error instanceof JsonError)) throw error;
    throw new NoVerdict(`Cannot read ${source.name}: ${error.message}.`);
  }
}
async function peek(source, length) {
  const rest = source.chunks[Symbol.asyncIterator]();
  const first = [];
  for (let taken = 0; taken < length; ) {
    const { done, value: value2 } = await rest.next();
    if (done) break;
    first.push(value2);
    taken += value2.length;
  }
  async function* chunks() {
    yield* first;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return [joined(first).subarray(0, length), { name: source.name, chunks: chunks() }];
}

// src/input/companions.ts
async function readCheckpoints(source) {
  const checkpoints = parseCheckpoints(decodeUtf8(await bytesOf(source, LIMITS.checkpoints)));
  if (!checkpoints?.length) throw new NoVerdict("it is not a file of checkpoints");
  if (checkpoints.some(({ size }, index) => size < (checkpoints[index - 1]?.size ?? 1))) {
    throw new NoVerdict("its checkpoints must each cover an entry, and be in order of size");
  }
  return checkpoints;
}
async function readPayloads(source) {
  const payloads = { disclosures: new Disclosures(), hasUnreadableLine: false };
  for await (const line of linesOf(source, LIMITS.payloadLine)) {
    try {
      const value2 = valueOn(line);
      if (isObject(value2) && text(value2.receiptId)) {
        if (value2.format !== void 0 && value2.format !== "pfc-payloads/1")
          throw new Unjudgeable("its format needs a newer verifier");
        payloads.disclosures.add(value2.receiptId, value2);
        continue;
      }
    } catch (error) {
      if (!(error instanceof Unjudgeable)) throw error;
      payloads.obstacle ??= `Cannot judge line ${line.number} of ${source.name}: ${error.message}.`;
    }
    payloads.hasUnreadableLine = true;
  }
  if (payloads.hasUnreadableLine && payloads.disclosures.byCall.size === 0 && !payloads.obstacle)
    throw new NoVerdict("no line of it discloses anything, so it is no payload file");
  return payloads;
}
async function readArtifacts(source, artifacts, report) {
  for await (const line of linesOf(source, LIMITS.line)) {
    const strict = valueOn(line);
    const value2 = strict ?? looseValueOn(line);
    if (isObject(value2)) artifacts.add(value2, strict !== void 0);
    else
      report({
        ...malformed(`line ${line.number} of the artifacts file is no artifact`),
        rule: "M1",
        artifactId: ""
      });
  }
  if (artifacts.isEmpty) throw new NoVerdict("it holds no artifact");
}
function looseValueOn({ bytes = new Uint8Array() }) {
  try {
    return JSON.parse(decodeUtf8(bytes));
  } catch {
    return void 0;
  }
}

// src/input/ledger.ts
async function verifyLedger(request, settings, firstValue) {
  const { file, receipt: receipt2, strict = false } = request;
  const checkpoints = [];
  for (const source of request.checkpoints ?? []) checkpoints.push(await reading(source, readCheckpoints));
  const payloads = request.payloads && await reading(request.payloads, readPayloads);
  const disclosures = payloads?.disclosures ?? new Disclosures();
  const hasGenesis = envelope(firstValue) && firstValue.kind === "GENESIS" && (firstValue.payload !== void 0 || hasItsHash(firstValue));
  const isReference = hasGenesis ? startsReferenceLedger(firstValue) : Boolean(request.artifacts && request.keys);
  const state = new State({ ...settings, disclosures }, isReference ? "reference ledger" : "ledger");
  const audit = new Audit(state, checkpoints.flat(), payloads !== void 0);
  const reference = isReference ? await readReferenceFiles(request, audit) : void 0;
  for (const unused of isReference ? [] : [request.artifacts, request.keys]) {
    if (unused) audit.notes.add(`${unused.name} was not read, since this is no reference ledger`);
  }
  const obstacle = await replayLines(file, audit, reference?.readPayload ?? readOwnPayload);
  if (obstacle === void 0) {
    if (state.passedEntries.size === 0)
      throw new NoVerdict(`${file.name} holds no entry, so it is no ledger.`);
    audit.finish();
    if (reference?.stray.size) audit.gapsOfFiles.add("stray-artifacts");
    if (payloads?.hasUnreadableLine) audit.gapsOfFiles.add("unreadable-payloads");
    if (payloads?.obstacle && !audit.hasViolation) throw new NoVerdict(payloads.obstacle);
  } else {
    audit.gapsOfFiles.add("unread-lines");
  }
  if (obstacle !== void 0 && receipt2 !== void 0 && !state.artifacts.has(receipt2))
    throw new NoVerdict(obstacle);
  const outcome = receipt2 === void 0 ? audit.report(strict) : audit.verdictOn(receipt2, strict);
  if (obstacle !== void 0 && outcome.exitCode !== 1) throw new NoVerdict(obstacle);
  return outcome;
}
async function readReferenceFiles({ file, artifacts, keys }, audit) {
  if (!artifacts || !keys)
    throw new NoVerdict(`${file.name} is a reference ledger. Give its artifacts and its keys too.`);
  const reference = new ReferenceArtifacts();
  await reading(keys, async () => audit.state.keys.believe(await documentOf(keys, LIMITS.document)));
  await reading(
    artifacts,
    () => readArtifacts(artifacts, reference, (failure) => audit.addFaults([failure]))
  );
  return reference;
}
async function replayLines(file, audit, readPayload) {
  for await (const line of linesOf(file, LIMITS.line)) {
    try {
      const value2 = valueOn(line);
      const why = value2 === void 0 ? "it is not JSON in UTF-8, or has a key twice" : "it lacks the fields or types of an entry";
      if (envelope(value2)) audit.takeEntry(readEntry2(value2, readPayload), line.number);
      else if (line.hasNewline) audit.takeUnreadableLine(why, line.number);
      else audit.notes.add(`Line ${line.number}, the last, is unfinished and was left out`);
    } catch (error) {
      if (error instanceof Unjudgeable)
        return `Cannot judge line ${line.number} of ${file.name}: ${error.message}.`;
      throw error;
    }
  }
  return void 0;
}

// src/verdict/bundle.ts
function verdictOnBundle(value2, settings, strict) {
  const fail = (why, faults2 = []) => {
    faults2.push({ ...malformed(`the bundle cannot be used: ${why}`), rule: "E1", artifactId: "bundle" });
    return verdictOnNothing(faults2, listGaps([], []));
  };
  const bundle = readBundle(value2);
  if (typeof bundle === "string") return fail(bundle);
  const state = new State({ ...settings, disclosures: disclosuresOf(bundle) }, "bundle");
  const artifacts = [];
  const faults = [];
  for (const { sequenceNumber, entryHash } of bundle.heads) state.passEntry(sequenceNumber, entryHash);
  for (const entry of bundle.entries) {
    skipTo(state, entry);
    const step = replayEntry(state, entry);
    faults.push(...step.faults, ...step.artifact?.violations ?? []);
    if (step.artifact) artifacts.push(step.artifact);
  }
  const { times, failures } = judgeCheckpoint(state, bundle);
  const requirement = new Judgement("people");
  requirement.add("N12", holdsPinnedRequirement(state, { size: bundle.checkpoint.size }));
  faults.push(...failures, ...requirement.failures);
  const call2 = state.find("call", bundle.receiptId);
  if (call2 === void 0) return fail(`it has no readable call '${bundle.receiptId}'`, faults);
  if (bundle.disclosed.result !== void 0 && !outcomeOf(call2)) {
    const leftOver = fault("PAYLOAD_HASH_MISMATCH", "a result is disclosed, but the call has none here");
    faults.push({ ...leftOver, rule: "A6", artifactId: call2.id });
  }
  const quorum = settings.trust?.quorum ?? 0;
  const witnessing = new Judgement("checkpoint");
  witnessing.add(
    "C4",
    times.size < quorum && fault("WITNESS_QUORUM_NOT_MET", "too few witnesses cosigned the checkpoint")
  );
  const outcome = verdictOn(call2, {
    // The entries that a refusal names may be left out, so only the reasons that it gives count against it.
    failures: call2.failures.filter(
      (each) => call2.violations.includes(each) || call2.reasons.includes(each.code)
    ),
    faults,
    results: [],
    shortfalls: witnessing.failures,
    gaps: listGaps(gapsOfBundle(state, bundle, call2, sightingOf(times, quorum)), [
      outcomeGaps(call2),
      ...artifacts.map(({ gaps }) => gaps)
    ]),
    strict
  });
  if (outcome.exitCode === 1) return outcome;
  const { size, origin } = bundle.checkpoint;
  const notes = [
    `A checkpoint puts the entries among the first ${size} of '${origin}'`,
    ...times.size > 0 ? [`It is cosigned by ${counted(times.size, "trusted witness", "trusted witnesses")}`] : []
  ];
  return { ...outcome, verdict: { ...outcome.verdict, notes, ...valuesIn(bundle) } };
}
function valuesIn({ disclosed: parts }) {
  const disclosed2 = {};
  for (const key of ["arguments", "input", "result"]) {
    const envelope2 = parts[key === "arguments" ? "payload" : key];
    const content = contentOf(envelope2, key);
    if (envelope2 !== void 0) disclosed2[key] = content === void 0 ? envelope2 : content;
  }
  const fields = opening(parts.opening) ? Object.entries(parts.opening.opened) : [];
  return { disclosed: disclosed2, opened: Object.fromEntries(fields.map(([name2, { value: value2 = null }]) => [name2, value2])) };
}
function disclosuresOf({ receiptId, entries, disclosed: disclosed2 }) {
  const disclosures = new Disclosures();
  const { result: result2, payload, ...parts } = disclosed2;
  const payloadHash = payload === void 0 ? void 0 : hashOf(payload);
  for (const { content } of entries) {
    if (content?.type !== "call") continue;
    if (content.id === receiptId) {
      disclosures.add(content.id, { payload, ...parts });
      disclosures.add(content.document.extensions?.retryOf ?? content.id, { result: result2 });
    } else if (content.document.payloadHash === payloadHash) {
      disclosures.add(content.id, { payload });
    }
  }
  return disclosures;
}
function judgeCheckpoint(state, { checkpoint, entries, heads, proof }) {
  const facts = checkpointFacts(state, checkpoint);
  const leaves = new Map([
    ...entries.map(({ position, entryHash }) => [position, leafOf(entryHash)]),
    ...heads.map(({ sequenceNumber, entryHash }) => [sequenceNumber, leafOf(entryHash)])
  ]);
  const E2 = () => !inclusionHolds(checkpoint.size, leaves, proof, checkpoint.rootHash) && broken("the proof does not show that the checkpoint covers these entries");
  const judgement = new Judgement("checkpoint");
  const holds = judgement.applyUntilFailure({ ...CHECKPOINT_RULES, E2 }, facts);
  return {
    times: holds ? earliestTimes(facts.cosigned) : /* @__PURE__ */ new Map(),
    failures: judgement.failures
  };
}
function gapsOfBundle(state, { entries, disclosed: disclosed2 }, call2, sighting) {
  const hasPeople = state.people.credentials.size > 0;
  const wasSeenInTime = (each) => {
    const content = entries.find(({ position }) => position === each.position)?.content;
    const ends = content?.type === "call" ? endOfAuthority(state, content.document) : void 0;
    return sighting && ends !== void 0 && sighting.seenBy <= ends;
  };
  const followsLaterLeg = call2.leg > 2 || call2.isAllowed && (call2.restsOn?.leg ?? 1) > 1;
  return gapsWhere({
    "unseen-revocations": true,
    "unseen-entries": true,
    "unseen-consents": hasPeople,
    "unpinned-people": hasPeople && !state.settings.trust?.personRequired,
    unwitnessed: !sighting,
    "own-clock": call2.isAllowed && !callsFrom(call2).every(wasSeenInTime),
    "undisclosed-arguments": disclosed2.payload === void 0,
    "undisclosed-input": followsLaterLeg || call2.leg === 2 && disclosed2.input === void 0,
    "undisclosed-result": outcomeOf(call2) !== void 0 && disclosed2.result === void 0
  });
}

// src/verify.ts
async function verify(request) {
  try {
    const { knownVersions = [], requirePerson: requirePerson2 = false } = request;
    const trust = request.trust && await reading(request.trust, async (file2) => readTrust(await documentOf(file2, LIMITS.document)));
    const settings = { trust, knownVersions, requirePerson: requirePerson2 };
    const [start, file] = await peek(request.file, 2 * LIMITS.line);
    const firstValue = firstValueIn(start);
    if (looksLikeBundle(start, firstValue)) return await verifyBundle({ ...request, file }, settings);
    return await verifyLedger({ ...request, file }, settings, firstValue);
  } catch (error) {
    if (error instanceof NoVerdict) return { exitCode: 2, kind: "none", reason: error.message };
    throw error;
  }
}
function looksLikeBundle(start, firstValue) {
  if (isObject(firstValue)) return text(firstValue.format) && firstValue.format.startsWith("pfc-bundle/");
  const opening2 = new TextDecoder().decode(start);
  return /^\s*\{/.test(opening2) && /"format"\s*:\s*"pfc-bundle|"entries"\s*:|"disclosed"\s*:/.test(opening2);
}
async function verifyBundle(request, settings) {
  const { file, checkpoints, payloads, artifacts, keys, receipt: receipt2, strict = false } = request;
  if (!settings.trust)
    throw new NoVerdict("A bundle needs the ledger's trust file, since it cannot vouch for itself.");
  if (checkpoints?.length || payloads || artifacts || keys) {
    throw new NoVerdict("A bundle holds its own evidence, so it takes no other file than the trust file.");
  }
  return reading(file, async () => {
    const value2 = await documentOf(file, LIMITS.bundle);
    if (!isObject(value2) || !text(value2.format)) throw new NoVerdict("it is neither a ledger nor a bundle");
    if (value2.format !== BUNDLE_FORMAT)
      throw new NoVerdict(`the format '${value2.format}' needs a newer verifier`);
    if (receipt2 !== void 0 && receipt2 !== value2.receiptId)
      throw new NoVerdict(`it is not about '${receipt2}'`);
    return verdictOnBundle(value2, settings, strict);
  });
}

// src/node/options.ts
import { createReadStream } from "node:fs";
import { parseArgs } from "node:util";
var USAGE = `Usage: node verify.mjs FILE [OPTIONS]

Checks a pfc ledger or bundle offline, without trusting the gateway that wrote it.

  --trust FILE       The trust file, which says what ledger to expect. A bundle needs it.
  --checkpoint FILE  Checkpoints that the ledger must begin with. Repeatable.
  --payloads FILE    Disclosed arguments and results.
  --receipt ID       Give the verdict on this root, token, call or result.
  --artifacts FILE   The artifacts of a reference ledger.
  --keys FILE        The key records of a reference ledger.
  --known-version V  Another verifier version to recognize. Repeatable.
  --require-person   A root to which no person consented is a violation.
  --strict           Exit with 3 if anything is not established.
  --json             Print one JSON document.
  --jobs N           Accepted, and ignored: this verifier uses one core.

It exits with 0 if there is no violation, 1 if there is one, 2 if it can give no
verdict, and 3 for a receipt that is authentic but not valid.`;
var value = { type: "string" };
var values = { type: "string", multiple: true };
var flag = { type: "boolean" };
var ONLY_IN_PFC = { state: value, follow: flag, cluster: value, html: value };
var OPTIONS = {
  trust: value,
  checkpoint: values,
  payloads: value,
  receipt: value,
  artifacts: value,
  keys: value,
  "known-version": values,
  "require-person": flag,
  strict: flag,
  json: flag,
  jobs: value,
  help: flag,
  ...ONLY_IN_PFC
};
function readOptions(args) {
  const { values: given, positionals, tokens } = parsed(args);
  if (given.help) return void 0;
  const unsupported = Object.keys(ONLY_IN_PFC).find((name2) => name2 in given);
  if (unsupported) throw new NoVerdict(`Only \`pfc verify\` has the option --${unsupported}.`);
  const named = tokens.flatMap((token2) => token2.kind === "option" ? [token2.name] : []);
  const repeated = named.find((name2, at) => OPTIONS[name2] === value && named.indexOf(name2) < at);
  if (repeated) throw new NoVerdict(`Give --${repeated} only once, since only one could be used.`);
  const [file, ...others] = positionals;
  if (file === void 0 || others.length > 0) throw new NoVerdict("Name one ledger or bundle. See --help.");
  const optional = (path) => path === void 0 ? void 0 : sourceOf(path);
  const request = {
    file: sourceOf(file),
    trust: optional(given.trust),
    checkpoints: given.checkpoint?.map(sourceOf),
    payloads: optional(given.payloads),
    artifacts: optional(given.artifacts),
    keys: optional(given.keys),
    receipt: given.receipt,
    knownVersions: given["known-version"],
    requirePerson: given["require-person"],
    strict: given.strict
  };
  return { request, json: given.json ?? false };
}
function parsed(args) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true, tokens: true });
  } catch (error) {
    throw new NoVerdict(error.message);
  }
}
function sourceOf(path) {
  async function* chunks() {
    try {
      yield* createReadStream(path);
    } catch (error) {
      throw new NoVerdict(error.message);
    }
  }
  return { name: path, chunks: chunks() };
}

// src/json/print.ts
function printed(value2, indent = "") {
  if (value2 instanceof ExactNumber) return value2.text;
  if (typeof value2 !== "object" || value2 === null) return JSON.stringify(value2);
  const isList = Array.isArray(value2);
  const inner = `${indent}  `;
  const items = Object.entries(value2).map(
    ([key, item]) => `
${inner}${isList ? "" : `${JSON.stringify(key)}: `}${printed(item, inner)}`
  );
  const content = items.length === 0 ? "" : `${items.join(",")}
${indent}`;
  return isList ? `[${content}]` : `{${content}}`;
}

// src/node/text.ts
function asciiJson(value2) {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return printed(value2).replace(/[\x7f-\uffff]/g, escaped);
}
function section(title, items, total = items.length) {
  const more = total > items.length ? [`and ${total - items.length} more`] : [];
  return items.length === 0 ? [] : ["", `${title}:`, ...[...items, ...more].map((item) => `  - ${item}`)];
}
var showSigner = ({ name: name2, signedWith, id }) => `${name2} (${signedWith}, ${id})`;
function showFailure({ rule, code, artifactId, message }) {
  return `${rule === "recorded" ? rule : `rule ${rule}`}, ${code}${artifactId && `, ${artifactId}`}: ${message}`;
}
function showViolation(violation) {
  const { line, sequenceNumber } = violation;
  const place = (line === null ? "" : `line ${line}, `) + (sequenceNumber === null ? "" : `entry ${sequenceNumber}, `);
  return place + showFailure(violation);
}
function reportLines(report) {
  const { allowed, blocked, outcomeUnknown } = report.calls;
  const entries = counted(report.entries, "entry", "entries");
  return [
    report.ok ? `OK: no violation in ${entries}.` : `FAILED: ${counted(report.violationCount, "violation")} in ${entries}.`,
    `Calls: ${allowed} allowed, ${blocked} refused, ${outcomeUnknown} with outcome unknown.`,
    ...section("Violations", report.violations.map(showViolation), report.violationCount),
    ...section("Granted by", report.grantedBy.map(showSigner)),
    ...section("Approved by", report.approvedBy.map(showSigner)),
    ...section("Notes", report.notes, report.noteCount),
    ...section("Not established", report.notEstablished)
  ];
}
var ENDINGS = {
  refused: "was refused",
  success: "ran",
  failure: "was allowed, and failed",
  unfinished: "was allowed, and the tool stopped to ask for more input",
  unknown: "was allowed, and its outcome is unknown"
};
function verdictLines(verdict, isViolation) {
  const { call: call2, grantedBy, chain, notes = [], disclosed: disclosed2, opened: opened2 } = verdict;
  const shown = (values2 = {}) => Object.entries(values2).map(([name2, value2]) => `${name2}: ${printed(value2).replace(/\n */g, " ")}`);
  return [
    ...call2 ? [`The call to ${call2.target} at ${call2.issuedAt} ${ENDINGS[call2.outcome]}.`] : [],
    isViolation ? "FAILED: the evidence shows a violation." : standing(verdict),
    ...section("Errors", verdict.errors.map(showFailure)),
    ...section("Granted by", grantedBy ? [showSigner(grantedBy)] : []),
    ...section("Approved by", verdict.approvedBy.map(showSigner)),
    ...chain.flatMap(({ kind, id, summary }) => section(`The ${kind} ${id}`, summary)),
    ...section("Disclosed", shown(disclosed2)),
    ...section("What the proof is about", shown(opened2)),
    ...section("Notes", notes),
    ...section("Not established", verdict.notEstablished)
  ];
}
function standing({ valid, authorizedAtExecution }) {
  if (valid) return "OK: no rule was found broken.";
  return authorizedAtExecution ? "No rule was found broken at the time, and a grant in its chain has been revoked since." : "It is authentic, but not valid.";
}

// src/node/main.ts
async function main() {
  const options = readOptions(process.argv.slice(2));
  if (options === void 0) {
    console.log(USAGE);
    return 0;
  }
  const outcome = await verify(options.request);
  if (outcome.kind === "none") throw new NoVerdict(outcome.reason);
  const isLedger = outcome.kind === "ledger";
  const lines = isLedger ? reportLines(outcome.report) : verdictLines(outcome.verdict, outcome.exitCode === 1);
  console.log(
    "%s",
    options.json ? asciiJson(isLedger ? outcome.report : outcome.verdict) : lines.map(visible).join("\n")
  );
  return outcome.exitCode;
}
process.exitCode = await main().catch((error) => {
  console.error(
    "%s",
    visible(error instanceof NoVerdict ? error.message : `No verdict: the verifier failed with ${error}`)
  );
  return 2;
});
