const NEWLINE = 0x0a;
/** How much is kept of each end of a line that is too long. */
const END_BYTES = 256;

export interface LineHandlers {
  line(text: string): void;
  tooLong(head: string, tail: string): void;
}

/** Splits a stream into lines. Unlike `readline`, it holds no more than `maxBytes` of one, and reads on after it. */
export function splitLines(maxBytes: number, handlers: LineHandlers): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let size = 0;
  let head: string | undefined;

  const hold = (piece: Buffer): void => {
    pieces.push(piece);
    size += piece.length;
    if (size <= maxBytes) return;
    head ??= Buffer.concat(pieces, Math.min(size, END_BYTES)).toString();
    pieces = [Buffer.concat(pieces.slice(-END_BYTES)).subarray(-END_BYTES)];
  };

  return (chunk) => {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      if (size === 0 && end - start <= maxBytes) {
        handlers.line(chunk.toString('utf8', start, end));
        continue;
      }
      hold(chunk.subarray(start, end));
      const [text, cut] = [Buffer.concat(pieces).toString(), head];
      [pieces, size, head] = [[], 0, undefined];
      if (cut === undefined) handlers.line(text);
      else handlers.tooLong(cut, text);
    }
    if (start < chunk.length) hold(chunk.subarray(start));
  };
}
