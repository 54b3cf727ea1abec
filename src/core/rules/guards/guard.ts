/** Checks one kind of text: a path, a query or a URL. */
export interface Guard {
  /** Says what is wrong with the text, worded to follow the argument's name. Gives nothing if the text passes. */
  violation(text: string): string | undefined;
  /** Tells a model what would pass. */
  hint: string;
  /** Present until the guard's parser has loaded, and resolves then. */
  loading?: () => Promise<void>;
}
