import os
import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    for flag in [
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, Service(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    chromium.get("about:blank")
    chromium.get_log("browser")
    return chromium


@pytest.fixture
def look(browser):
    """Checks that the page fits a phone and a desktop. With SCREENSHOTS=DIR, saves both there."""

    def look(name):
        for width in (400, 1400):
            size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("SCREENSHOTS"):
                size["height"] = browser.execute_script(
                    "return document.documentElement.scrollHeight"
                )
                browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
                browser.execute_async_script("setTimeout(arguments[0], 600)")
                browser.save_screenshot(Path(folder, f"{name}-{width}.png"))

    return look


@pytest.fixture
def sinkward(tmp_path):
    def run(*arguments):
        return subprocess.run(
            ["sinkward", *arguments], cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    return run
