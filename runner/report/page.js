
// The style sheet shows and hides panels. This adds the keyboard's focus, Escape and Copy buttons.
let opener = null, escaped = false;

function openPanel() {
	return document.querySelector(':target')?.closest('.panel');
}

function addCopyButtons(within) {
	for (const command of within.querySelectorAll('.command')) {
		if (command.nextElementSibling?.tagName === 'BUTTON')
			continue;
		const button = document.createElement('button');

		button.textContent = 'Copy';
		button.onclick = () => {
			getSelection().selectAllChildren(command);
			if (document.execCommand('copy'))
				button.textContent = 'Copied';
		};
		command.after(button);
	}
}

function follow() {
	const panel = openPanel(), main = document.querySelector('main');

	main.inert = !!panel;
	addCopyButtons(panel ?? main);
	if (panel) {
		const target = document.querySelector(':target');

		target.tabIndex = -1;
		target.focus();
	} else if (escaped && opener) {
		opener.focus();
	} else {
		document.querySelector(':target')?.scrollIntoView();
	}
	escaped = false;
}

addEventListener('click', event => {
	const link = event.target.closest('main a');

	if (link?.hash && document.getElementById(link.hash.slice(1))?.closest('.panel'))
		opener = link;
});
addEventListener('keydown', event => {
	if (event.key === 'Escape' && openPanel()) {
		escaped = true;
		openPanel().querySelector('nav a').click();
	}
});
addEventListener('hashchange', follow);
addEventListener('load', follow);
