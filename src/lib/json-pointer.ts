/** Decodes one step of a JSON Pointer (RFC 6901), in which `~1` stands for a slash and `~0` for a tilde. */
export function decodePointerStep(step: string): string {
  return step.replaceAll('~1', '/').replaceAll('~0', '~');
}

/** The keys that a JSON Pointer such as `/items/0` or `#/$defs/order` leads through. */
export function pointerSteps(pointer: string): string[] {
  return pointer.split('/').slice(1).map(decodePointerStep);
}
