/** Judges one kind of text. */
export interface Guard {
  /** What is wrong with the text, worded to follow the argument's name; or nothing. */
  violation(text: string): string | undefined;
  /** Tells a model what would pass. */
  hint: string;
  /** Present until the guard can judge, and resolves when it can. */
  loading?: () => Promise<void>;
}
