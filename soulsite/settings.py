"""Django's settings. Those that a user changes are options: see `soulsite.core.options`."""

from pathlib import Path

from soulsite.core.config import environment, public_url

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

REPOSITORY_BACKEND = environment.backend()
DATA_DIR = environment.open_data_folder(REPOSITORY_BACKEND)
SECRET_KEY = environment.secret_key(DATA_DIR)
DATABASES = {"default": environment.database(REPOSITORY_BACKEND, DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DEBUG = False
PUBLIC_URL = public_url.public_url()
ALLOWED_HOSTS = public_url.allowed_hosts(PUBLIC_URL)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^api/"]  # For programs on the same machine.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, bind hosts that are not Soulsite's to decide about.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.forms",
    "django_htmx",
    "ninja",  # For its reference page's own files, in place of a CDN's.
    "soulsite.core",
    "soulsite.jobs",
    "memory",
    "brain",
    "soulsite.transfer",
    "soulsite.connect",
    "soulsite.dashboard",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "soulsite.core.middleware.PrivatePagesMiddleware",
    "soulsite.core.middleware.ApiErrorsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "soulsite.core.middleware.SignInRequiredMiddleware",
    "soulsite.core.middleware.AgentMiddleware",
    "soulsite.core.middleware.RefusalMiddleware",
]

ROOT_URLCONF = "soulsite.urls"
STATIC_URL = "/static/"
FORM_RENDERER = "soulsite.core.forms.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "soulsite.core.templatetags.ui",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "soulsite.dashboard.navigation.sidebar",
            ],
        },
    }
]

# Routes under this take a token in place of a login.
TOKEN_PATH = "/api/"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
# Cookies ignore the port, so Django's usual names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "soulsite_session"
CSRF_COOKIE_NAME = "soulsite_csrf"
CSRF_COOKIE_HTTPONLY = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024**2
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "uploads"
FILE_UPLOAD_PERMISSIONS = 0o600

USE_I18N = False
TIME_ZONE = environment.local_time_zone()
DATE_FORMAT = "j M Y"

# The database is the truth about jobs. The broker only wakes workers, so it may live in memory.
REDIS_URL = environment.redis_url(REPOSITORY_BACKEND)
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = environment.broker_options(REDIS_URL, DATABASES["default"])
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"without_text": {"()": "soulsite.core.config.log_filter.WithoutText"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "plain",
            "filters": ["without_text"],
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "psycopg": {"level": "ERROR"}},
}
