import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/jetbrains-mono/wght.css';
import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';
import { LANGUAGE } from './lib/text.ts';
import './styles/base.css';
import './styles/content.css';
import './styles/controls.css';
import './styles/shell.css';

document.documentElement.lang = LANGUAGE;

createRoot(document.getElementById('root') as HTMLElement).render(<App />);
